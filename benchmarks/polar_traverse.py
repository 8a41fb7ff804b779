"""Times `polar-traverse`, recorded and monitored, beside `lander-rover`. Exits 1 above the budget."""

import sys

from night import run

MOST_TIMES = 5


def main() -> int:
    rounds = [[run(name) for name in ("lander-rover", "polar-traverse")] for _ in range(3)]
    (short_s, *_), (long_s, size, _) = (min(each, key=lambda it: it[0]) for each in zip(*rounds, strict=True))
    ratio = long_s / short_s
    print(f"polar-traverse: {long_s:.1f} s, {ratio:.1f} times lander-rover's {short_s:.2f} s; {size:.1f} MB")
    return int(ratio > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
