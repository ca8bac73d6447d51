"""The demo's repository, its pull request, and what a scripted model says about it."""

from standins.model import call, finding

MAKEFILE = """\
test: test_split
\t./test_split

test_split: test_split.c split.c
\t$(CC) -o $@ test_split.c
"""

SPLIT = """\
/* The share of `cents` that person `i` of `people` pays. */
long split_share(long cents, int people, int i)
{
    long share = cents / people;
    long left_over = cents % people;
    return i < left_over ? share + 1 : share;
}
"""

SPLIT_CHANGED = """\
/* The share of `cents` that person `i` of `people` pays. */
long split_share(long cents, int people, int i)
{
    return (cents + i - 1) / people;
}
"""

TEST = """\
#include "split.c"

int printf(const char *, ...);

static int adds_up(int number, long cents, int people)
{
    long paid = 0;
    for (int i = 0; i < people; i++)
        paid += split_share(cents, people, i);
    printf("%s %d - %ld cents split %d ways\\n", paid == cents ? "ok" : "not ok", number, cents,
           people);
    if (paid != cents)
        printf("# the shares add up to %ld\\n", paid);
    return paid == cents;
}

int main(void)
{
    printf("1..2\\n");
    int good = adds_up(1, 0, 4);
    good &= adds_up(2, 1000, 3);
    return !good;
}
"""

BASE = {"Makefile": MAKEFILE, "split.c": SPLIT, "test_split.c": TEST}
CHANGE = {"split.c": SPLIT_CHANGED}
TITLE = "Simplify split_share"

REPRODUCER = """\
cat >/tmp/alone.c <<'EOF'
#include "split.c"
int printf(const char *, ...);
int main(void)
{
    long paid = split_share(500, 1, 0);
    printf("one person pays %ld of 500 cents\\n", paid);
    return paid != 500;
}
EOF
cc -I. -o /tmp/alone /tmp/alone.c || exit 125
/tmp/alone
"""


def script(model):
    """Only these words are scripted. The host runs the reproducer and tries the fix for real."""
    model.script(
        "correctness",
        call("read_file", path="split.c"),
        finding(
            "split.c",
            4,
            "Every split loses a cent",
            body="`i` counts from 0, so the shares add up to `cents - 1`.",
            reproducer=REPRODUCER,
            suggestion="    return (cents + people - 1 - i) / people;",
        ),
    )
