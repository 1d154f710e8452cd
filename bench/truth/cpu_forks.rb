# frozen_string_literal: true

# Two thirds of the work is done by forked children.
require_relative "truth"

def phase_parent = Truth.compute(300_000)
def phase_worker = Truth.compute(300_000)

2.times do
  worker = fork do
    Truth.repeat(share: 1 / 3.0) { Truth.time(:cpu, :phase_worker) }
    Truth.report
  end
  Process.wait(worker)
end
Truth.repeat(share: 1 / 3.0) { Truth.time(:cpu, :phase_parent) }
Truth.report
