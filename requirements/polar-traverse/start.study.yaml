# Can it drive 4 km in ten days at the south pole, and when should it start?
case: PolarTraverse::Traverse
vary:
  /Mission.lunco:time:epoch: {grid: {from: 2027-11-27, to: 2027-12-11, step: 2 d}}
