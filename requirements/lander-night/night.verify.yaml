case: LanderNight::LandingAndNight
scene: scenarios/lander-night.usda
until: 408 h
complete_on: awake
measures:
  mission.lander.touchdownSpeed: {port: /Mission/Lander.speed, take: last, to: touchdown}
  mission.lander.tilt: {port: /Mission/Lander.roll, abs: true}
  mission.rover.charge: {port: /Mission/Rover/Power/Battery.charge}
  mission.rover.chassisTemperature: {port: /Mission/Rover/Thermal/Chassis.temperature}
  mission.rover.wakingTime: {take: duration, from: sunrise, to: awake}
