- requirement: A
  status: pass
  reason: Drawing, rev C
  by: the test lead
  date: '2026-03-02'
  fingerprint: 6fb6e3ea7012f6dc
- requirement: B
  status: pass
  reason: Drawing, rev C
  by: the test lead
  date: '2026-03-02'
  fingerprint: 19ea7d08a8dc09b1
- requirement: C
  status: pass
  reason: Drawing, rev C
  by: the test lead
  date: '2026-03-02'
  fingerprint: 591e46e40b0c4958
- requirement: D
  status: pass
  reason: Drawing, rev C
  by: the test lead
  date: '2026-03-02'
  fingerprint: 0ab88308d86b95b9
- requirement: E
  status: pass
  reason: Drawing, rev C
  by: the test lead
  date: '2026-03-02'
  fingerprint: 5d6e7616d2c4138a
- requirement: F
  status: pass
  reason: Drawing, rev C
  by: the test lead
  date: '2026-03-02'
  fingerprint: 74cf037ecfc32429
