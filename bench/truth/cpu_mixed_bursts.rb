# frozen_string_literal: true

# Like a server with a slow route: many short pieces of work and a few that last for milliseconds, with waits between.
require_relative "truth"

def phase_quick = Truth.compute(30_000)
def phase_slow = Truth.compute(300_000)

random = Random.new(1)
Truth.repeat(share: 3) do
  Truth.time(:cpu, random.rand(11).zero? ? :phase_slow : :phase_quick)
  sleep random.rand(0.001)
end
Truth.report
