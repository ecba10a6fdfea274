"""Invented logs, in the forms that real tools print."""

import re

GAP = re.compile(r"\[… (\d+)(?:-(\d+))?\](?: \d+ similar)?")
WORDS = ("alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "willow")


def text_of(*parts):
    """Lines, and lists of lines, as one text."""
    return "".join(f"{line}\n" for part in parts for line in ([part] if isinstance(part, str) else part))


def service_lines(count=5000):
    return [
        f"2031-03-04 09:{n // 60 % 60:02}:{n % 60:02} INFO copied block {n} to /data/{n % 7} in {n % 90} ms"
        for n in range(1, count + 1)
    ]


def chatter(count):
    """Build output in which no two lines are alike."""
    return [f"{WORDS[n % 12]} {WORDS[n // 12 % 12]} prepared, {WORDS[n // 144 % 12]} follows" for n in range(count)]


# For each tool: its failure, and the lines of it that a reader cannot do without.
FAILURES = {
    "pytest": (
        """=================== FAILURES ===================
______________ test_total ______________

    def test_total():
>       assert total(cart) == 1.10
E       assert 9007199254740993 == 1.10
E        +  where 9007199254740993 = total(['00420', 1e-7])

tests/test_cart.py:7: AssertionError""",
        (1, 4, 5, 6, 8),
    ),
    "python": (
        "Traceback (most recent call last):\n"
        + "".join(f'  File "/env/site-packages/web/{word}.py", line 9, in call\n    return inner()\n' for word in WORDS)
        + """  File "shop/cart.py", line 12, in total\n    return row["price"]\nKeyError: 'price'""",
        (25, 26, 27),
    ),
    "gcc": (
        """cart.c: In function 'total':
cart.c:2:33: error: 'sum' undeclared (first use in this function)
    2 | int total(void) { return sum; }
      |                          ^~~
make: *** [Makefile:3: cart.o] Error 1""",
        (1, 2, 3, 4),
    ),
    "rust": (
        """thread 'cart::total' panicked at src/cart.rs:41:19:
assertion `left == right` failed
  left: 3
 right: 30""",
        (0, 1, 2, 3),
    ),
    "go": ("--- FAIL: TestTotal (0.00s)\n    cart_test.go:14: got 3, want 30", (0, 1)),
    "java": (
        'Exception in thread "main" java.lang.IllegalStateException: no cart\n\tat shop.Cart.total(Cart.java:12)\n'
        + "".join(f"\tat org.junit.runners.{word}.Runner.run(Runner.java:50)\n" for word in WORDS * 3)
        + 'Caused by: java.lang.NumberFormatException: For input string: "x1"\n\tat shop.Price.read(Price.java:7)',
        (0, 1, 38, 39),
    ),
    "jest": (
        "  ● cart › adds up\n\n    Expected: 30\n    Received: 3\n\n      at total (src/cart.js:4:9)",
        (0, 2, 3, 5),
    ),
    "chinese": ("错误：找不到模块 购物车\n  位置 src/cart.py 第12行", (0, 1)),
}
SUMMARY = "41 done and 1 not, in 3.2s"


def build_log(tool):
    return text_of(chatter(300), FAILURES[tool][0].split("\n"), chatter(600)[300:], SUMMARY)
