import pytest

from cogc.text.secrets import REDACTED, has_secret, redact

# Fakes are joined here, so that no scanner takes this file for a leak.
RANDOM = "q7Zp2LxV" + "9mKd4RtB" + "8wYc3NhF" + "6sJg1UeA" + "5oXi0TbW"
HEX = "9f86d081" + "884c7d65" + "9a2feaa0" + "c55ad015" + "a3bf4f1b"
UUID = "3f2b8c1e-7a4d-4e9b-b6a0-5c1d2e3f4a5b"
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA " + "PRIVATE KEY-----"
ISSUED = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-")),
    *(prefix + RANDOM for prefix in ("AIza", "xoxb-", "hf_", "npm_", "pypi-")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    PEM,
]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(("use {} for staging", key) for key in ISSUED),
        ("密钥是{}，别外传", "sk-" + RANDOM),
        ("postgres://app:{}@db.internal/shop", "s3cret"),
        ("postgres://app:{}@db.internal/shop", "p@ss"),
        ("redis://:{}@cache:6379", "swordfish"),
        ("my password is {}.", "hunter2"),
        ("the password is {}", "swordfish"),
        ("the password for the staging db is {} btw", "swordfish"),
        ("the wifi passphrase is '{}'", "correct horse battery"),
        ("log in with password {} please", "hunter2"),
        ("DB_PASSWORD={}", "letmein"),
        ("DB_PASS={}", "letmein"),
        ("connect with mysql -u root -p{} shop", "letmein"),
        ("use curl -s -u bob:{} for the api", "letmein"),
        ("sshpass -p {} ssh box", "letmein"),
        ("the admin login is admin / {}", "letmein"),
        ("our creds are admin:{}", "letmein"),
        ("we use {} as the db password", "hunter2"),
        ("my pin is {}.", "4821"),
        ("my card number is {}", "4111 1111 1111 1111"),
        ("our dsn is https://{}@errors.example.com/1", HEX),
        ("https://discord.com/api/webhooks/123/{}", RANDOM),
        ('{{"password": "{}", "user": "ana"}}', "let me in"),
        ("psql --password={} shop", "letmein"),
        ("数据库密码是{}，记住", "abc123"),
        ("Authorization: Bearer {}", RANDOM),
        ("export API_KEY={}", HEX),
        ('api_token = "{}"', UUID),
        ("HEROKU_API_KEY={}", UUID),
        ("our api key is {}", RANDOM[:20]),
        ("the token is {}", "qzpl7xvmk" + "drt4bwyc2" + "nhfsjgu"),
        ('use curl -u "bob:{}" for the api', "letmein"),
        ("SIGNING_SALT={}", RANDOM),
        ("TOKEN={} make deploy", RANDOM * 20),
    ],
)
def test_the_secret_goes_and_the_rest_stays(template, secret):
    text = template.format(secret)
    assert has_secret(text)
    assert redact(text) == template.format(REDACTED)
    assert not has_secret(redact(text))


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}",
        f"base={HEX}",
        f"request_id: {UUID}",
        f"the cache key is {UUID}",
        f"integrity: sha512-{RANDOM}==",
        "the password is stored in the vault",
        "the password is case sensitive",
        "my password is wrong",
        "never log the password or the token",
        "the password reset flow uses email",
        "password = os.environ['DB_PASSWORD']",
        "password: ${DB_PASSWORD}",
        "postgres://app:${PASSWORD}@db/shop",
        "http://localhost:8080/users/@me",
        "pwd is /home/ana/shop",
        "the primary key is customer_account_id",
        "the token is in GITHUB_ACCESS_TOKEN",
        "our api key is STRIPE_SECRET_KEY_V2",
        "max_tokens=4096",
        "mysql -u root -p shop",
        'curl -u "bob:$TOKEN" localhost',
        "the login is https://example.com/login",
        "we use argon2 as the password hasher",
        "the version pin is 2024.1",
        "we use sk-learn-compatible-estimator-wrappers",
        "factory = AbstractSingletonProxyFactoryBeanV2Builder",
        "path: src/components/Dashboard/Widgets/Chart2/index",
        "\ud800\x00",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert not has_secret(text)
    assert redact(text) == text


def test_a_private_key_that_was_cut_off_is_still_removed():
    assert redact("got " + PEM[:80]) == "got " + REDACTED
