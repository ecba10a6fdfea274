"""Invented output in the layouts of real linters, compilers and test runners."""

FILES = ("cart", "login", "search", "order")

# How each tool writes a finding, from its file, line, rule and message, and what it puts before a file's findings.
FINDINGS = {
    "gcc": (
        "{0}.c:{1}:7: warning: {3} [-W{2}]\n  {1:3} |   int tmp;\n      |       ^~~\n",
        "{0}.c: At top level:\n",
    ),
    "javac": ("{0}.java:{1}: warning: [{2}] {3}\n    List items;\n    ^\n", ""),
    "mypy": ("{0}.py:{1}: error: {3}  [{2}]\n{0}.py:{1}: note: see the manual\n", ""),
    "golangci": ("{0}.go:{1}:2: {3} ({2})\n\tx := 1\n\t^\n", ""),
    "maven": ("[ERROR] /app/{0}.java:[{1},9] {3} [{2}]\n", ""),
    "rustc": ("error[{2}]: {3}\n  --> src/{0}.rs:{1}:9\n   |\n{1} |     let x = 3;\n   |         ^\n\n", ""),
    "go vet": ("vet: {0}.go:{1}:2: {3} ({2})\n", ""),
    "eslint": ("  {1}:9  error  {3}  {2}\n", "\n/app/my src/{0}.js\n"),
}


def findings(tool, each=25):
    """Many findings of one rule, and at line 777 of `search` the only one of another."""
    finding, header = FINDINGS[tool]
    text = ""
    for name in FILES:
        text += header.format(name)
        text += "".join(finding.format(name, 10 + n, "unused", f"'{name}{n}' is never used") for n in range(each))
        text += finding.format(name, 777, "shadow", "this hides an outer name") * (name == "search")
    return text


# How each runner writes a test that passed, and one that failed with a message.
RUNNERS = {
    "pytest": ("", "______ {0} ______\n\n    def {0}():\n>       check()\nE       {1}\n\ntest_shop.py:9: Error\n"),
    "unittest": (
        "",
        "=" * 70 + "\nFAIL: {0} (shop.Tests)\n" + "-" * 70 + "\nTraceback (most recent call last):\n"
        '  File "shop.py", line 8, in {0}\n    check()\n{1}\n\n',
    ),
    "go": (
        "=== RUN   {0}\n--- PASS: {0} (0.00s)\n",
        "=== RUN   {0}\n    a_test.go:10: {1}\n--- FAIL: {0} (0.00s)\n",
    ),
    "cargo": ("", "---- {0} stdout ----\nthread '{0}' panicked at src/lib.rs:6:15:\n{1}\n\n"),
    "jest": (
        "",
        "  ● {0}\n\n    {1}\n\n    > 9 |   check();\n        |   ^\n\n      at it (shop.test.js:9:3)\n\n",
    ),
    "mocha": ("", "  1) shop\n       {0}:\n     {1}\n      at Context.it (shop.js:9:3)\n\n"),
    "mocha with a diff": (
        "",
        "  1) shop\n       {0}:\n\n     {1}\n+ got\n\n{{\n+ 1\n}}\n      at it (shop.js:9:3)\n\n",
    ),
    "bats": ("ok 1 {0}\n", "not ok 2 {0}\n# (in test file shop.bats, line 9)\n# {1}\n"),
    "TAP": ("ok 1 - {0}\n", "not ok 2 - {0}\n  ---\n  duration_ms: 1.5\n  error: {1}\n  ...\n"),
    "surefire": ("", "[ERROR] {0} -- Time elapsed: 0.1 s <<< FAILURE!\n{1}\n\tat ShopTest.run(ShopTest.java:29)\n\n"),
    "rspec": ("", "  1) Shop {0}\n     Failure/Error: check\n\n       {1}\n     # ./spec/shop.rb:9:in `run'\n\n"),
    "vitest": ("", " FAIL  shop.test.ts > {0}\n{1}\n ❯ shop.test.ts:9:3\n\n⎯⎯⎯⎯⎯⎯[1/22]⎯\n\n"),
    "phpunit": ("", "1) ShopTest::{0}\n{1}\n\n/app/ShopTest.php:9\n\n"),
    "minitest": ("", "Failure:\nShopTest#{0} [shop.rb:9]:\n{1}\n\n"),
    "gradle": ("", "ShopTest > {0}() FAILED\n    {1} at ShopTest.java:9\n\n"),
    "dotnet": ("", "  Failed {0} [1 ms]\n  Error Message:\n   {1}\n  Stack Trace:\n     at Run() in a.cs:line 9\n"),
    "googletest": (
        "[ RUN      ] {0}\n[       OK ] {0} (0 ms)\n",
        "[ RUN      ] {0}\nshop.cc:9: Failure\n{1}\n[  FAILED  ] {0} (0 ms)\n",
    ),
}
FAILED = {f"test_total_{n}": f"AssertionError: {n} is not {n + 1}" for n in range(10, 30)}
FAILED |= {"test_sku": "KeyError: no such sku", "test_tax": "ValueError: the tax table is empty"}
SUMMARY = "22 failed, 44 passed"


def results(runner):
    passed, failed = RUNNERS[runner]
    tests = (passed.format(f"fine_{name}") * 2 + failed.format(name, error) for name, error in FAILED.items())
    return "".join(tests) + (f"==== {SUMMARY} ====\n" if runner == "pytest" else f"{SUMMARY}\n")
