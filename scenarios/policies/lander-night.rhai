// Land, release the rover and drive it clear. Then the night is that of lunar-night.

import "lunco://policies/lunar-night.rhai" as night;
import "lunco://policies/sequence.rhai" as sequence;

fn task(me) {
    let rover = sequence::part(me, "Rover");
    let navigator = sequence::part(me, "Rover/Navigator");
    seq([
        sequence::land(me),
        sequence::release(me),
        once(|me| set(navigator, "enabled", 1)),
        wait_until(|me| abs(get(rover, "position_x") - get(navigator, "goal_x")) < 0.2),
        sequence::park(me, |rover| wait_until(|me| sequence::at_rest(rover)), "parked"),
        night::task(me),
    ])
}

fn mission(me) {
    night::mission(me)
}
