case: LanderRover3D::Landing
scene: scenarios/lander-rover-3d.usda
until: 40
measures:
  mission.lander.touchdownSpeed: {port: /Mission/Lander.speed, take: last, to: touchdown}
  mission.lander.siteError:
    port: [/Mission/Lander/Guidance.site_error, /Mission/Lander/CrossGuidance.site_error]
    take: last
    to: touchdown
  mission.lander.tilt: {port: /Mission/Lander/Thrusters.tilt}
  mission.lander.propellant: {port: /Mission/Lander/Tank.propellant}
  mission.lander.frontLeftStroke: {port: /Mission/Lander/FrontLeftLeg/Strut.displacement, from: touchdown}
  mission.lander.frontRightStroke: {port: /Mission/Lander/FrontRightLeg/Strut.displacement, from: touchdown}
  mission.lander.rearLeftStroke: {port: /Mission/Lander/RearLeftLeg/Strut.displacement, from: touchdown}
  mission.lander.rearRightStroke: {port: /Mission/Lander/RearRightLeg/Strut.displacement, from: touchdown}
  mission.lander.burnOnGround: {take: duration, from: touchdown, to: engine_cutoff}
