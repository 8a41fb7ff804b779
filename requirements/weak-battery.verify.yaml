case: LanderRover::WeakBattery
scene: scenarios/lander-rover.usda
variants:
  /Mission:scenario: weak-battery
until: 150
measures:
  mission.rover.safingTime: {take: duration, from: low_battery, to: safe_state}
  mission.rover.speedWhileSafe: {port: /Mission/Rover.speed, from: safe_state}
