case: LanderRover::Traverse
scene: scenarios/lander-rover.usda
until: 150
measures:
  mission.rover.pointsSurveyed: {count_of: surveyed}
  mission.rover.charge: {port: /Mission/Rover/Battery.charge}
  mission.rover.frontWinding: {port: /Mission/Rover/FrontWheel/Motor.temperature}
  mission.rover.rearWinding: {port: /Mission/Rover/RearWheel/Motor.temperature}
