case: PolarTraverse::Traverse
scene: scenarios/polar-traverse.usda
until: 2027-12-23  # a date, so that every start meets the same shadow
complete_on: until
criteria:
  PT-10: boxTemperature >= 263 K
  PT-11: boxTemperature <= 313 K
  PT-12: finalCharge >= 70 %
measures:
  rover.driven: {port: /Mission/Rover.distance, take: last, to: 10 d}
  rover.samples: {count_of: sample}
  rover.arrival: {take: duration, to: haven}
  rover.lead: {take: duration, from: haven, to: hibernating}
  rover.slope: {port: /Mission/Rover.slope}
  rover.contact: {port: /Mission/Rover/Mast.link_earth_connected, take: mean, to: haven}
  rover.sent: {port: /Mission/Rover/Store.sent, take: last}
  rover.stored: {port: /Mission/Rover/Store.stored}
  rover.charge: {port: /Mission/Rover/Power/Battery.charge}
  boxTemperature: {port: /Mission/Rover/Thermal/Box.temperature}
  finalCharge: {port: /Mission/Rover/Power/Battery.charge, take: last}
