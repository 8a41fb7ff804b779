case: LanderRover::Nominal
scene: scenarios/lander-rover.usda
until: 150
measures:
  mission.lander.touchdownSpeed: {port: /Mission/Lander.speed, take: last, to: touchdown}
  mission.lander.siteError: {port: /Mission/Lander/Guidance.site_error, abs: true, take: last, to: touchdown}
  mission.lander.tilt: {port: /Mission/Lander.roll, abs: true}
  mission.lander.propellant: {port: /Mission/Lander/Tank.propellant}
  mission.lander.leftStroke: {port: /Mission/Lander/LeftLeg/Strut.displacement, from: touchdown}
  mission.lander.rightStroke: {port: /Mission/Lander/RightLeg/Strut.displacement, from: touchdown}
  mission.lander.burnOnGround: {take: duration, from: touchdown, to: engine_cutoff}
  mission.rover.pointsSurveyed: {count_of: surveyed}
  mission.rover.charge: {port: /Mission/Rover/Battery.charge}
  mission.rover.frontWinding: {port: /Mission/Rover/FrontWheel/Motor.temperature}
  mission.rover.rearWinding: {port: /Mission/Rover/RearWheel/Motor.temperature}
