case: SharedCharger::Drift
scene: scenarios/shared-charger.usda
until: 100
complete_on: until
measures:
  site.east.timeToNotice: {take: duration, from: gauge_failed@/Mission/East/Gauge, to: gauge_rejected@/Mission/East}
