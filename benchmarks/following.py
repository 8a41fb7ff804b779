"""Times a route follower's ten days and 4 km at several ticks, beside `lander-rover`."""

from pathlib import Path

from night import run

TWIN = Path(__file__).with_name("following_twin")


def main() -> None:
    print(f"lander-rover: {min(run('lander-rover')[0] for _ in range(2)):.2f} s")
    run(str(TWIN), "--until", "1")  # compiles its models
    for tick in (0.1, 1, 10, 60):
        seconds, size, outcome = run(str(TWIN), "--until", "240h", "--set", f"/Moon.lunco:physics:tick={tick}")
        distance, charge = (outcome["ports"][f"/Site/Rover{name}"] for name in (".distance", "/Power/Battery.charge"))
        print(f"Tick {tick:g} s: {seconds:.1f} s, {size:.1f} MB, {distance:.2f} m, charge {charge:.5f}")


if __name__ == "__main__":
    main()
