// Coast, brake to the high gate, fly on to the low gate, and sink to the ground.

import "lunco://policies/sequence.rhai" as sequence;

const LEAD = 8.0; // s before the high gate, when guidance would stop counting down to it
const SETTLING = 5.0; // s

fn guidance(me) {
    sequence::part(me, "Lander/Guidance")
}

fn burn(me, on) {
    set(sequence::part(me, "Lander/Engine"), "enabled", on);
    set(sequence::part(me, "Lander/Thrusters"), "enabled", on);
}

// The gate is due when an even braking would reach it.
fn aim_at(me, gate) {
    for key in ["range", "height", "speed", "sink"] {
        set(guidance(me), "gate_" + key, param(gate, key));
    }
    let distance = get(guidance(me), "range") - param(gate, "range");
    let speed = get(sequence::part(me, "Lander"), "horizontal_speed");
    set(guidance(me), "arrival", elapsed_seconds() + 2.0 * distance / (speed + param(gate, "speed")));
}

fn fly_to(me, name, lead, announcement) {
    let gate = sequence::part(me, "Plan/" + name);
    seq([
        once(|me| aim_at(me, gate)),
        wait_until(|me| elapsed_seconds() >= get(guidance(me), "arrival") - lead),
        once(|me| emit(announcement)),
    ])
}

fn on_start(me) {
    this.is_down = false;
}

// In any phase, since the ground may come early.
fn on_event(me, evt) {
    if evt.name == "touchdown" {
        this.is_down = true;
        burn(me, 0);
        emit("engine_cutoff");
    }
}

fn task(me) {
    let ignition_range = param(sequence::part(me, "Plan"), "ignition_range");
    seq([
        wait_until(|me| get(guidance(me), "range") <= ignition_range),
        once(|me| {
            burn(me, 1);
            emit("ignition");
        }),
        fly_to(me, "HighGate", LEAD, "high_gate"),
        fly_to(me, "LowGate", 0.0, "low_gate"),
        once(|me| set(guidance(me), "landing", 1)),
        wait_until(|me| this.is_down),
        wait(SETTLING),
        once(|me| emit("landed")),
    ])
}

fn mission(me) {
    [
        objective("brake", #{ text: "Brake to the high gate", requires_event: "high_gate" }),
        objective("approach", #{ text: "Fly to the low gate", requires: ["brake"], requires_event: "low_gate" }),
        objective("land", #{ text: "Land at the site", requires: ["approach"], requires_event: "landed" }),
    ]
}
