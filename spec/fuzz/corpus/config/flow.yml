---
{:time_mode: !ruby/symbol cpu, out: &a [b], labels: {a: *a}}
---
