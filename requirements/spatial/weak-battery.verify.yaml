case: LanderRover3D::WeakBattery
scene: scenarios/lander-rover-3d.usda
variants:
  /Mission:scenario: weak-battery
until: 65
complete_on: safe_state
measures:
  mission.rover.safingTime: {take: duration, from: low_battery, to: safe_state}
  mission.rover.speedWhileSafe: {port: /Mission/Rover.speed, from: safe_state}
