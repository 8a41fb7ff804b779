case: SharedCharger::Drift
scene: scenarios/shared-charger.usda
until: 100
measures:
  site.east.timeToNotice: {take: duration, from: gauge_failed@/Mission/East/Gauge, to: gauge_rejected@/Mission/East}
