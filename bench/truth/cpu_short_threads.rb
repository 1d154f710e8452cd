# frozen_string_literal: true

# Half of the work is done by threads that each live for less than a millisecond.
require_relative "truth"

def phase_main = Truth.compute(12_000)
def phase_short_thread = Truth.compute(12_000)

Truth.repeat(share: 2) do
  Truth.time(:cpu, :phase_main)
  Thread.new { Truth.time(:cpu, :phase_short_thread) }.join
end
Truth.report
