case: DescentFromOrbit::Descent
scene: scenarios/descent-from-orbit.usda
until: 590
measures:
  lander.sinkRate: {port: /Mission/Lander.vertical_speed, abs: true, take: last, to: touchdown}
  lander.drift: {port: /Mission/Lander.horizontal_speed, take: last, to: touchdown}
  lander.siteError: {port: [/Mission/Lander.position_x, /Mission/Lander.position_z], take: last, to: touchdown}
  lander.tilt: {port: /Mission/Lander/Thrusters.tilt, from: touchdown}
  lander.propellant: {port: /Mission/Lander/Tank.propellant}
  lander.throttle: {port: /Mission/Lander/Engine.throttle}
  lander.clearance: {port: /Mission/Lander.ground_altitude, to: high_gate}
  lander.heardByRelay: {port: /Mission/Lander/Antenna.link_relay_connected, from: ignition}
