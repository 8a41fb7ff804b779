case: LanderRover3D::SteepRoute
scene: scenarios/lander-rover-3d.usda
variants:
  /Mission:scenario: steep-route
until: 90
complete_on: safe_state
measures:
  mission.rover.safingTime: {take: duration, from: steep_slope, to: safe_state}
  mission.rover.speedWhileSafe: {port: /Mission/Rover.speed, from: safe_state}
