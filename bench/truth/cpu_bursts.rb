# frozen_string_literal: true

# Like a server, it sleeps between pieces of work that are far shorter than an interval.
require_relative "truth"

def phase_parse = Truth.compute(6_000)
def phase_render = Truth.compute(18_000)

Truth.repeat(share: 2) do
  Truth.time(:cpu, :phase_parse)
  Truth.time(:cpu, :phase_render)
  sleep 0.0002
end
Truth.report
