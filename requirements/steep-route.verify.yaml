case: LanderRover::SteepRoute
scene: scenarios/lander-rover.usda
variants:
  /Mission:scenario: steep-route
until: 150
measures:
  mission.rover.safingTime: {take: duration, from: steep_slope, to: safe_state}
  mission.rover.speedWhileSafe: {port: /Mission/Rover.speed, from: safe_state}
