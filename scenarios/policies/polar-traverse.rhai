// What the rover does beside its plan: hibernate in shadow, guard the battery, and send its data.

fn part(me, path) { find(name(me) + "/" + path) }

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
    par_all([hibernation(me), shedding(me), downlink(me)])
}

fn mission(me) {
    [
        objective("haven", #{ text: "Reach the haven", requires_event: "haven" }),
        objective("shadow", #{ text: "Hibernate there", requires: ["haven"], requires_event: "hibernating" }),
        objective("wake", #{ text: "Wake after the shadow", requires: ["shadow"], requires_event: "awake" }),
    ]
}
