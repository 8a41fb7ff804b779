// Lands, releases the rover and surveys each point of the route. A hazard ends the traverse in the safe state.

const AT_REST = 0.02; // m/s
const SETTLING = 3.0; // s, for the legs and then for the rover's suspension

fn part(me, path) {
    find(name(me) + "/" + path)
}

fn land(me) {
    seq([
        wait_for("touchdown"),
        once(|me| {
            set(part(me, "Lander/Engine"), "enabled", 0);
            set(part(me, "Lander/Thrusters"), "enabled", 0);
            emit("engine_cutoff");
        }),
        wait(SETTLING),
    ])
}

fn release(me) {
    seq([
        once(|me| {
            detach_joint(part(me, "Clamp"));
            emit("rover_released");
        }),
        wait(SETTLING),
    ])
}

fn survey(me, point) {
    let route = parent(point);
    let rover = part(me, "Rover");
    let navigator = part(me, "Rover/Navigator");
    let instrument = part(me, "Rover/Power/Instrument");
    let goal = param(point, "x");
    let radius = param(route, "arrival_radius");
    let label = name(point).split("/").pop();
    seq([
        once(|me| {
            set(navigator, "goal_x", goal);
            set(navigator, "enabled", 1);
        }),
        wait_until(|me| abs(get(rover, "position_x") - goal) < radius && get(rover, "speed") < AT_REST),
        once(|me| set(instrument, "enabled", 1)),
        wait(param(route, "survey_seconds")),
        once(|me| {
            set(instrument, "enabled", 0);
            emit("surveyed", label);
        }),
    ])
}

fn park(me, announcement) {
    let rover = part(me, "Rover");
    seq([
        once(|me| {
            set(part(me, "Rover/Navigator"), "enabled", 0);
            set(part(me, "Rover/Power/Instrument"), "enabled", 0);
        }),
        wait_until(|me| get(rover, "speed") < AT_REST),
        once(|me| emit(announcement)),
    ])
}

fn on_event(me, evt) {
    if evt.name in ["low_battery", "steep_slope"] {
        this.hazard = evt.name;
    }
}

fn task(me) {
    let surveys = children(part(me, "Route")).map(|point| survey(me, point));
    let traverse = reactive_seq([check(|me| this.hazard == ()), seq(surveys)]);
    seq([
        land(me),
        release(me),
        sel([
            seq([traverse, park(me, "traverse_complete")]),
            force_fail(park(me, "safe_state")),
        ]),
    ])
}
