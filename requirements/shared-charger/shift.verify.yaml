case: SharedCharger::Shift
scene: scenarios/shared-charger.usda
until: 360
measures:
  site.roversOnCharger: {port: /Mission/Station/Pad.occupants}
  site.separation: {port: /Mission/East.position_x, minus: /Mission/West.position_x}
  site.west.charge: {port: /Mission/West/Power/Battery.charge}
  site.east.charge: {port: /Mission/East/Power/Battery.charge}
  site.west.wait: {take: duration, from: charger_requested@/Mission/West, to: docked@/Mission/West}
  site.east.wait: {take: duration, from: charger_requested@/Mission/East, to: docked@/Mission/East}
  site.west.chargeError: {port: /Mission/West/Monitor.charge, minus: /Mission/West/Power/Battery.charge, abs: true}
  site.east.chargeError: {port: /Mission/East/Monitor.charge, minus: /Mission/East/Power/Battery.charge, abs: true}
  site.west.timeAtWork: {port: /Mission/West/Power/Instrument.enabled, take: integral}
  site.east.timeAtWork: {port: /Mission/East/Power/Instrument.enabled, take: integral}
  site.west.gaugesRejected: {count_of: gauge_rejected@/Mission/West}
