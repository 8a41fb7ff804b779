case: LanderRover::Landing
scene: scenarios/lander-rover.usda
until: 40
measures:
  mission.lander.touchdownSpeed: {port: /Mission/Lander.speed, take: last, to: touchdown}
  mission.lander.siteError: {port: /Mission/Lander/Guidance.site_error, abs: true, take: last, to: touchdown}
  mission.lander.tilt: {port: /Mission/Lander.roll, abs: true}
  mission.lander.propellant: {port: /Mission/Lander/Tank.propellant}
  mission.lander.leftStroke: {port: /Mission/Lander/LeftLeg/Strut.displacement, from: touchdown}
  mission.lander.rightStroke: {port: /Mission/Lander/RightLeg/Strut.displacement, from: touchdown}
  mission.lander.burnOnGround: {take: duration, from: touchdown, to: engine_cutoff}
