case: LanderRover::Traverse
scene: scenarios/lander-rover.usda
until: 150
measures:
  mission.rover.pointsSurveyed: {count_of: surveyed}
  mission.rover.charge: {port: /Mission/Rover/Power/Battery.charge}
  mission.rover.frontWinding: {port: /Mission/Rover/Thermal/FrontWinding.temperature}
  mission.rover.rearWinding: {port: /Mission/Rover/Thermal/RearWinding.temperature}
