"""Secrets in files that no person named. Every one here is made up."""

from pathlib import Path

import pytest

from cogc.errors import InputError
from cogc.inputs.folders import read_for_model, read_sources
from cogc.settings import Limits

RANDOM = "q7Zp2LxV" + "9mKd4RtB" + "8wYc3NhF" + "6sJg1UeA" + "5oXi0TbW"
HEX = "9f86d081" + "884c7d65" + "9a2feaa0" + "c55ad015" + "a3bf4f1b"
BEGIN, END = (f"-----{word} RSA " + "PRIVATE KEY-----" for word in ("BEGIN", "END"))


def walked(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    (source,) = read_sources(["."], Limits(), (notes := []).append)
    return source.text, notes


@pytest.mark.parametrize(
    ("name", "template", "secret"),
    [
        ("deploy.py", '# 部署\r\npush("{}")\r\n', "ghp_" + RANDOM),
        ("tests/test_deploy.py", 'TOKEN = "{}"', "ghp_" + RANDOM),
        ("deploy/testing/app.yaml", "db_password: {}\n", "marmalade"),
        ("e2e/staging.json", '{{"password": "{}"}}', "hunter22"),
        ("main.tf", 'access_key = "{}"', "AKIA" + RANDOM[:16].upper()),
        ("main.tf", 'secret_key = "{}"', f"{RANDOM[:13]}/{RANDOM[13:20]}/{RANDOM[20:]}"),
        ("notes.md", "Log in with {} for now.", f"eyJ{RANDOM}.eyJ{RANDOM * 9}.{RANDOM}"),
        ("train.py", 'login("{}")', "hf_" + "qZpLxVmKdRtBwYcNh" + "FsJgUeAoXiTbWrnEu"),
        ("upload.py", 'connect("{}")', "AKIA" + "QZPLXVMK" + "DRTBWYCN"),
        ("client.py", 'API_KEY = "{}"', "qzpl7xvmk" + "drt4bwyc2" + "nhfsjgu"),
        ("mail.yml", "auth:\n  pass: {}\n", "hunter22"),
        ("mail.yml", "SMTP_PASS: {}", "aHVudG/yMjI="),
        ("backup.sh", "DBPASS={}", "hunter22"),
        ("README.md", "mysql -u root -p{} shop", "whalehello"),
        ("backup.py", 'os.system("mysqldump -u root -p{} shop")', "hunter22"),
        ("backup.py", 'os.system("mysqldump -u root -p{}")', "hunter22"),
        ("ping.sh", 'curl -u "admin:{}" localhost', "hunter22"),
        ("mail.js", "send('{}')", f"SG.{RANDOM[:22]}.{RANDOM}"),
        ("compose.yml", "environment:\n  - POSTGRES_PASSWORD={}\n", "swordfish"),
        ("database.yml", "production:\n  password: {}\n", "Tr0ub4dor"),
        ("database.yml", "production:\n  password: {}\n", "correct-horse"),
        ("database.yml", "production:\n  password: {}\n", "sunshine"),
        ("app.conf", "password = {}\n", "a1b2&c3(d4);e5"),
        ("compose.yml", "PASSWORD: ${{DB_PASSWORD:-{}}}", "hunter22"),
        ("db.py", 'DB_PASSWORD_PROD = "{}"', "correct horse battery staple"),
        ("db.js", 'const dbPassword = "{}";', "Winter#Coming"),
        ("Db.cs", 'var db = "Server=db;Password={};";', "hunter22"),
        ("Db.java", 'source.setPassword("{}");', "hunter22"),
        ("db.py", "# the staging password: {}", "hunter22"),
        ("users.sql", "CREATE USER app IDENTIFIED BY '{}';", "hunter22"),
        ("client.py", 'URL = "https://shop.test/v1?api_key={}&page=1"', RANDOM),
        ("client.py", 'API_KEY = (\n    "{}"\n)', RANDOM),
        ("client.rs", 'const API_KEY: &str = "{}";', RANDOM),
        ("auth.js", 'process.env.JWT_SECRET || "{}"', RANDOM),
        ("mail.yml", "SMTP_PASS: {}", "hunter22"),
        ("backup.sh", "mysqldump -u root -p{} shop", "hunter22"),
        ("NOTES.md", "The staging password is `{}`.", "hunter22"),
        ("demo.ipynb", '{{"source": ["api_key = \\"{}\\"\\n"]}}', RANDOM),
        ("pod.yaml", "- name: DB_PASSWORD\n  value: {}\n", "Tr0ub4dor"),
        ("app.properties", "spring.datasource.password={}", "hunter22"),
        ("appsettings.json", '{{"Db": "Server=db;User Id=sa;Password={};"}}', "Tr0ub4dor!"),
        ("appsettings.json", '{{"Blobs": "AccountName=shop;AccountKey={};"}}', RANDOM + "=="),
        ("settings.xml", "<password>{}</password>", "hunter22"),
        ("wp-config.php", "define('DB_PASSWORD', '{}');", "hunter22"),
        ("settings.py", 'SECRET_KEY: str = "{}"', "x9#k2(m@q!7z$w^4r*e"),
        ("settings.py", 'URL = "postgres://app:{}@db/shop"', "s3cret"),
        ("client.go", 'apiKey := "{}"', HEX),
        ("client.ts", 'headers: {{ Authorization: "Bearer {}" }}', RANDOM),
        ("Dockerfile", "ENV NPM_TOKEN {}", RANDOM),
        ("run.sh", "export API_KEY={}", HEX),
        ("alert.sh", "curl https://hooks.slack.com/services/{}", f"T0/B0/{RANDOM}"),
        ("account.json", f'{{{{"private_key": "{BEGIN}\\n{{0}}\\n{{0}}\\n{END}\\n"}}}}', RANDOM * 2),
        ("values.yaml", f"tls: |\n  {BEGIN}\n  {{0}}\n  {{0}}\n  {END}\nport: 443\n", RANDOM * 2),
    ],
)
def test_the_value_is_masked_and_its_line_kept_unless_a_person_names_the_file(name, template, secret):
    text, notes = walked(name, template.format(secret))
    assert text == template.format("[redacted]")
    assert notes == [f"masked 1 secret as [redacted] in {name}; name a file to have it read as it is"]
    assert read_sources([".", name], Limits(), pytest.fail)[0].text == template.format(secret)
    assert read_for_model(name, Limits(), notes.append) == text and len(notes) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("auth.py", 'password = form.password2\ntoken = make_token_for_user_2fa_session\nPASSWORD = "password"'),
        ("auth.py", f'HEADER = "{BEGIN}"\n\n\n{"#" * 100}\ndef load2ndKeyFromPemFileV2(): ...'),
        ("auth.md", 'password: process.env.DB_PASSWORD_2\nauth = HTTPBasicAuth2("a")\npostgres://user:password@host'),
        ("cache.yml", f"key: {HEX}\ncommit: {HEX}\nbypass: level2cache\npassword: ${{DB_PASSWORD}}"),
        ("lock.json", f'{{"integrity": "sha512-{RANDOM}==", "publicKey": "{RANDOM}"}}'),
        ("ci.log", "PASS src/oauth2.test.js\n--- PASS: TestLogin2 (0.01s)\npassword: required"),
        ("use.md", "curl -u name:api_token host\nmysql -u root -p$db_pw2 shop\nsk-ant-api03-your-secret-goes-here"),
        ("dump.rb", 'system("mysql -u root -p#{pw} shop"); system("curl -u #{user}:#{pw2} host")'),
        ("dump.php", 'exec("mysql -u root -p".$pw." shop");'),
        ("dump.py", 'run("mysqldump -u root -p".split())'),
        ("dump.bat", "mysql -u root -p%DB_PW% shop"),
        ("tidy.sh", "find /var/log/mysql -name '*.log' -print\ngo test ./mysql -parallel 4"),
        ("audio.yaml", "lowpass: 3000Hz\nFIRST_PASS: out/pass1.log"),
        ("ci.yaml", "key: py311django42postgres-requirements\nauth: AWS_IAM_Role_For_Service"),
        ("setup.md", "Use sk-YOUR_OPENAI_API_KEY_GOES_HERE or xoxb-YOUR-SLACK-BOT-TOKEN."),
        ("tests/login.feature", 'Given the password is "hunter22"'),
        ("run.sh", "SSH_ASKPASS=ksshaskpass\nPROXY_BYPASS=host1.local"),
        (
            "pod.yaml",
            "key: networking.k8s.io/v1beta1\npassword: process.env.S3_PASSWORD\nDB_PASSWORD: /run/secrets/db2",
        ),
        ("README.md", "The password is explicitly optional."),
        ("plan.md", "- [x] Tests pass: `bun test`. Then pass `size=16px`."),
        ("form.js", 'ask("password: " + name + "!"); ui = {password: "Enter a name", PASSWORD_FIELD: "field_1"}'),
        ("en.yml", "password: must be longer\nold_password: labels.current"),
        pytest.param("dump.txt", "pass=" * 50_000, id="a long line of names"),
        ("de.json", '{"password": "Passwort", "secret": "Geheimnis"}'),
        ("chart.yaml", f"existingSecret: agent-fs-s3\nimage: valkey:9.1@sha256:{HEX}"),
        ("aws.md", "AKIAIOSFODNN7" + "EXAMPLE and ghp_" + "x" * 36),
        ("tests/test_auth.py", f'login(password="hunter22", token="{RANDOM}", key="ghp_{"1234567890abcdefgh" * 2}")'),
    ],
)
def test_code_hashes_and_fixtures_stay_exact(name, text):
    assert walked(name, text) == (text, [])


def test_a_folder_above_the_project_does_not_make_tests_of_its_files():
    Path("tests/shop").mkdir(parents=True)
    Path("tests/shop/db.py").write_text('PASSWORD = "hunter22"')
    (source,) = read_sources([str(Path("tests/shop").absolute())], Limits(), [].append)
    assert source.text == 'PASSWORD = "[redacted]"'


def test_a_model_cannot_name_a_file_of_secrets():
    Path(".env").write_text("PIN=4821")
    assert read_sources([".env"], Limits(), (notes := []).append, named_by_model=True) == []
    assert notes == ["skipped .env: it may hold secrets"]
    with pytest.raises(InputError, match="may hold secrets"):
        read_for_model(".env", Limits(), pytest.fail)
