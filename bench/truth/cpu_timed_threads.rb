# frozen_string_literal: true

# A scheduler starts a short thread for each job, on the clock.
require_relative "truth"

def phase_fetch = Truth.compute(20_000)
def phase_store = Truth.compute(40_000)

Truth.repeat(share: 2) do
  Thread.new { %i[phase_fetch phase_store].each { |phase| Truth.time(:cpu, phase) } }.join
  sleep 0.02 - (Truth.now % 0.02)
end
Truth.report
