// Drive the route and drill at its stations, while the Sun is up and the battery allows. Hibernate in shadow.

fn part(me, path) { find(name(me) + "/" + path) }

// Do some work until the charge runs low or the Sun goes. Then stop, recharge, and take it up again.
fn while_able(me, work, stop) {
    let battery = part(me, "Power/Battery");
    let avionics = part(me, "Power/Avionics");
    let rest_below = param(me, "rest_below");
    let work_above = param(me, "work_above");
    retry(50, sel([
        reactive_seq([check(|me| get(battery, "charge") > rest_below && get(avionics, "enabled") > 0.5), work]),
        force_fail(seq([
            once(stop),
            once(|me| emit("resting")),
            wait_until(|me| get(battery, "charge") > work_above && get(avionics, "enabled") > 0.5),
        ])),
    ]))
}

fn leg(me, station) {
    let store = part(me, "Store");
    let stop = |me| {
        brake(me);
        set(store, "incoming", 0);
    };
    let pictures = once(|me| set(store, "incoming", param(me, "driving_bit_rate")));
    while_able(me, seq([pictures, drive_to(me, station, 1.0, 1.0), once(stop)]), stop)
}

// It drills in six bites, and one that is cut short is begun again.
fn drill(me, station) {
    let drill = part(me, "Power/Drill");
    let store = part(me, "Store");
    let start = |me| {
        set(drill, "enabled", 1);
        set(store, "incoming", param(me, "drilling_bit_rate"));
    };
    let stop = |me| {
        set(drill, "enabled", 0);
        set(store, "incoming", 0);
    };
    let steps = [];
    for bite in 0..6 {
        steps.push(while_able(me, seq([once(start), wait(station.params.drill / 6.0), once(stop)]), stop));
    }
    steps.push(once(|me| emit("sample", station.name)));
    seq(steps)
}

fn traverse(me) {
    let steps = [];
    for station in route_stations("/Mission/Route").extract(1) {
        steps.push(leg(me, station));
        if "drill" in station.params {
            steps.push(drill(me, station));
        }
    }
    steps.push(once(|me| emit("haven")));
    seq(steps)
}

fn hibernation(me) {
    let mast = part(me, "Mast");
    let avionics = part(me, "Power/Avionics");
    forever(seq([
        wait_until(|me| get(mast, "sun_visible") < 0.3),
        once(|me| {
            set(avionics, "enabled", 0);
            emit("hibernating");
        }),
        wait_until(|me| get(mast, "sun_visible") > 0.6),
        once(|me| {
            set(avionics, "enabled", 1);
            emit("awake");
        }),
    ]))
}

// The last resort: let the box freeze before the battery is flat.
fn shedding(me) {
    let battery = part(me, "Power/Battery");
    let heater = part(me, "Power/Heater");
    let shed_below = param(me, "shed_below");
    forever(seq([
        wait_until(|me| get(battery, "charge") < shed_below),
        once(|me| {
            set(heater, "enabled", 0);
            emit("heater_shed");
        }),
        wait_until(|me| get(battery, "charge") > 2 * shed_below),
        once(|me| set(heater, "enabled", 1)),
    ]))
}

// Send when enough has gathered, or what there is when the work stops.
fn downlink(me) {
    let mast = part(me, "Mast");
    let avionics = part(me, "Power/Avionics");
    let radio = part(me, "Power/Radio");
    let store = part(me, "Store");
    let send_above = param(me, "send_above_bits");
    let can_send = || get(mast, "link_earth_connected") > 0.5 && get(avionics, "enabled") > 0.5;
    let enough = || if get(store, "incoming") > 0.0 { send_above } else { send_above / 5 };
    forever(seq([
        wait_until(|me| can_send.call() && get(store, "stored") > enough.call()),
        once(|me| set(radio, "keyed", 1)),
        wait_until(|me| !can_send.call() || get(store, "stored") < send_above / 20),
        once(|me| set(radio, "keyed", 0)),
    ]))
}

fn task(me) {
    par_all([traverse(me), hibernation(me), shedding(me), downlink(me)])
}

fn mission(me) {
    [
        objective("haven", #{ text: "Reach the haven", requires_event: "haven" }),
        objective("shadow", #{ text: "Hibernate there", requires: ["haven"], requires_event: "hibernating" }),
        objective("wake", #{ text: "Wake after the shadow", requires: ["shadow"], requires_event: "awake" }),
    ]
}
