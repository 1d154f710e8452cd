# frozen_string_literal: true

# Requests interleave on one thread under a fiber scheduler. Most of their waits are shorter than an interval.
require_relative "truth"
require_relative "../../spec/fixtures/scheduler"

def phase_upstream = sleep(0.03)
def phase_query = sleep(0.0005)
def phase_render = Truth.compute(30_000)

Scheduler.run do
  20.times do
    Fiber.schedule do
      Truth.repeat do
        Truth.time(:wall, :phase_upstream)
        10.times { Truth.time(:wall, :phase_query) }
        Truth.time(:wall, :phase_render)
      end
    end
  end
end
Truth.report
