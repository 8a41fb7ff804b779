fn task(me) {
    let steps = [];
    for corner in [[400, 0], [800, 0], [1000, -350], [800, -700], [400, -700], [0, -700], [-400, -700], [-600, -350], [-400, 0], [0, 0]] {
        steps += [drive_to(me, [corner[0], 0, corner[1]], 1.0, 0.0), wait(72000)];
    }
    seq(steps)
}
