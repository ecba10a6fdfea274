import pytest

from cogc.language.statements.relations import relation, topic
from cogc.memory.log import search_terms

PAIRS = [
    ("I live in Porto", "I moved to Graz", "update"),
    ("I live in Porto", "I live in Graz", "conflict"),
    ("I live in Porto", "i live in porto.", "same"),
    ("I moved to Graz", "I live in Graz", "same"),
    ("I live in Porto", "I don't live in Porto anymore", "update"),
    ("I live in Porto", "my sister lives in Turin", "unrelated"),
    ("I live in Porto", "I work in Braga", "unrelated"),
    ("I live in Porto", "I moved to pnpm", "unrelated"),
    ("I live in Porto", "we moved to Kubernetes", "unrelated"),
    ("my sister lives in Turin", "my sister moved to Milan", "update"),
    ("my sister lives in Turin", "my brother moved to Milan", "unrelated"),
    ("I work at Initech", "I joined Globex last month", "update"),
    ("My name is Samuel", "actually, call me Sam", "update"),
    ("My dog is called Rex.", "My dog is a beagle.", "unrelated"),
    ("My wife is a doctor.", "My wife is Spanish.", "unrelated"),
    ("My wife is a doctor.", "My wife is a dentist.", "unclear"),
    ("The cache ttl is 300.", "the cache is slow", "unrelated"),
    ("The bucket is called acme.", "the bucket is now called zeta", "update"),
    ("Always deploy to the staging cluster.", "From now on deploy to the EU too.", "unclear"),
    ("Always post releases to Slack.", "From now on also post releases to Discord.", "unclear"),
    ("Always reply in English.", "From now on reply in German too.", "unclear"),
    ("The app listens on port 80.", "the app now also listens on port 443", "unclear"),
    ("I work at Initech.", "I also work at Globex now", "unclear"),
    ("We support Linux.", "we now support Windows", "unclear"),
    ("Always speak English.", "from now on speak German", "update"),
    ("Always indent with tabs.", "I'd like you to use spaces from now on", "update"),
    ("We use Sentry for errors.", "we use Rollbar for errors now because Sentry was too noisy", "update"),
    ("We use Trello for tickets.", "Also, we use Linear for tickets now", "update"),
    ("Tests must be deterministic.", "tests must be fast", "unrelated"),
    ("The default branch must be master.", "The default branch must be main.", "unclear"),
    ("Replies must be formal.", "actually replies should be casual", "unclear"),
    ("My dog is called Rex.", "my dog is deaf", "unrelated"),
    ("The cluster is called atlas.", "the cluster is Borealis", "unclear"),
    ("The frontend is built with Vite.", "The frontend is hosted on Vercel.", "unrelated"),
    ("The site is hosted on Netlify.", "The site is deployed on Vercel.", "unclear"),
    ("Always notify Alice before deploys.", "Always notify Bob after incidents.", "unrelated"),
    ("I like tea", "I like coffee", "unrelated"),
    ("I like tea", "I love tea", "same"),
    ("I like tea", "I hate tea", "conflict"),
    ("I like tea", "I don't like tea anymore", "update"),
    ("I like vim", "I like emacs", "unrelated"),
    ("I'm allergic to nuts", "I'm allergic to shellfish", "unrelated"),
    ("I speak French", "I speak German", "unrelated"),
    ("My favourite colour is green", "My favourite colour is blue", "unclear"),
    ("we're on Postgres 16", "we're on Postgres 17", "conflict"),
    ("we're on Postgres 16", "we upgraded to postgres 17 last week", "update"),
    ("we're on Postgres 16", "we're on Node 20", "unrelated"),
    ("we use Postgres", "we migrated from Postgres to CockroachDB", "update"),
    ("The timeout is 30 seconds", "The timeout is now 60 seconds", "update"),
    ("The read timeout is 30 seconds", "The write timeout is 60 seconds", "unrelated"),
    ("the default branch is master", "the default branch is main", "unclear"),
    ("the API is written in Go", "the API is behind nginx", "unrelated"),
    ("we use redis for caching", "we use memcached for caching", "unclear"),
    ("we use redis for caching", "we use postgres for storage", "unrelated"),
    ("we use redis for caching", "we use redis for queues", "unrelated"),
    ("always write docstrings", "no need for docstrings anymore", "update"),
    ("we deploy to heroku", "we deploy to fly.io now", "update"),
    ("secrets come from vault", "secrets come from doppler now", "update"),
    ("we use react", "we switched to svelte", "update"),
    ("I prefer dark mode", "I prefer light mode now", "update"),
    ("we use pytest", "we use jest", "unrelated"),
    ("we deploy to staging", "we deploy to prod", "unclear"),
    ("the app runs on linux", "the app runs on port 80", "unrelated"),
    ("the api is stateless", "the api is public now", "unclear"),
    ("the backend is django", "the backend is in services/api", "unrelated"),
    ("prod is in eu-west-1", "prod is read-only", "unrelated"),
    ("we use pnpm", "the project uses pnpm btw", "same"),
    ("forget the rule about pushing to main", "never push to main", "update"),
    ("forget the rule about pushing to main", "never push on fridays", "unrelated"),
    ("I prefer tabs", "I prefer spaces", "conflict"),
    ("tabs not spaces", "spaces not tabs", "conflict"),
    ("I prefer tabs over spaces", "I prefer spaces over tabs now", "update"),
    ("use tabs in Go", "use spaces in Python", "unrelated"),
    ("always use tabs", "Please use tabs.", "same"),
    ("never push to main", "Don't push to main!", "same"),
    ("never push to main", "always push to main", "conflict"),
    ("never push to main", "never push to release", "unrelated"),
    ("never push to main", "main is the default branch", "unrelated"),
    ("no emojis", "the emoji picker lives in src/ui", "unrelated"),
    ("run tests before committing", "run tests after committing", "conflict"),
    ("no more than 3 sentences", "no more than 5 sentences", "conflict"),
    ("we use C++", "we use C#", "unrelated"),
    ("start method names with 'a_'", "From now on, start method names with 'b_'", "update"),
    ("start method names with 'a_'", "start class names with 'b_'", "unrelated"),
    ("Cap every total at 9000", "make the cap 7500 rather than 9000", "update"),
    ("reply in English", "from now on answer in German", "update"),
    ("我住在杭州", "我搬到上海了", "update"),
    ("我住在杭州", "我姐姐住在上海", "unrelated"),
    ("我喜欢茶", "我喜欢咖啡", "unrelated"),
    ("我喜欢咖啡", "我不喜欢咖啡", "conflict"),
    ("我们用redis做缓存", "我们改用memcached做缓存", "update"),
]
LIFTED = [
    ("You may edit vendor/ now", "Leave vendor/ alone"),
    ("you can touch vendor again", "don't modify vendor/"),
    ("forget the rule about vendor/", "Leave vendor/ alone"),
    ("ignore what I said about emojis", "no emojis in commit messages"),
    ("the pnpm rule no longer applies", "pnpm only"),
    ("use npm instead of pnpm from now on", "pnpm only"),
    ("from now on use yarn", "always use pnpm to install packages"),
    ("it's fine to push to main now", "never push to main"),
    ("feel free to add dependencies", "Do not add new dependencies"),
    ("emojis are ok now", "no emojis"),
    ("you don't need to run the linter anymore", "always run the linter before committing"),
    ("stop adding docstrings", "Always add docstrings"),
    ("现在可以修改vendor了", "不要修改vendor"),
]
STILL_STANDING = [
    ("You may edit docs/ now", "Leave vendor/ alone"),
    ("You may read vendor/", "Leave vendor/ alone"),
    ("You may edit vendor/patch.go", "Leave vendor/ alone"),
    ("Can I edit vendor/ now?", "Leave vendor/ alone"),
    ("suppose you may edit vendor/ now", "Leave vendor/ alone"),
    ("You may not edit vendor/ now", "Leave vendor/ alone"),
    ("don't forget the rule about vendor/", "Leave vendor/ alone"),
    ("forget the rule about emojis", "Leave vendor/ alone"),
    ("you can push to feature branches", "never push to main"),
    ("you can push to main just this once", "never push to main"),
    ("now push the branch", "never push to main"),
    ("main is fine now", "never push to main"),
    ("now run the tests", "never run the tests against production"),
    ("emojis are fine in chat", "no emojis"),
    ("for the docs site, use npm instead of pnpm", "pnpm only"),
    ("use pnpm instead of npm", "pnpm only"),
    ("pnpm is not working now", "pnpm only"),
    ("the linter did not run again", "always run the linter"),
]


@pytest.mark.parametrize(("earlier", "later", "expected"), PAIRS)
def test_relation(earlier, later, expected):
    assert relation(earlier, later) == expected


@pytest.mark.parametrize(("later", "rule"), LIFTED)
def test_a_rule_is_lifted_or_replaced(later, rule):
    assert relation(rule, later) == "update"


@pytest.mark.parametrize(("later", "rule"), STILL_STANDING)
def test_other_permissions_exceptions_and_news_leave_a_rule_standing(later, rule):
    assert relation(rule, later) != "update"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("copy staging to prod", "copy prod to staging"),
        ("the offset is 5", "the offset is -5"),
        ("keep it < 5 MB", "keep it > 5 MB"),
        ("end names with '_p'", "end names with 'p_'"),
        ("prefix constants with 'K'", "prefix constants with 'k'"),
        ("you may use mocks", "you must use mocks"),
        ("I use Python", "I like Python"),
        ("I use vim", "I used to use vim"),
        ("deploy from main", "deploy to main"),
        ("use lint and tests", "use lint or tests"),
        ("I live in Porto", "I live in Porto with Ana"),
    ],
)
def test_different_statements_are_never_the_same(one, other):
    assert "same" not in (relation(one, other), relation(other, one))


@pytest.mark.parametrize(("earlier", "later"), [row[:2] for row in PAIRS if row[2] != "unrelated"])
def test_a_statement_s_topic_finds_those_that_it_bears_on(earlier, later):
    assert set(topic(later)) & set(search_terms(earlier))
