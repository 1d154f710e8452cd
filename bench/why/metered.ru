# frozen_string_literal: true

# The example application, whose stopwatch gives the hog the wait that it causes, rather than its own time.
require ENV.fetch("GVL_METER")
require_relative "../../examples/rails_app/config/environment"

ActiveSupport::ForkTracker.after_fork { GvlMeter.start }

Stopwatch.singleton_class.prepend(Module.new do
  def measure(part)
    return super unless part == :gvl_hog

    GvlMeter.mark(true)
    yield.tap { Stopwatch::SECONDS[part] = GvlMeter.mark(false) }
  end
end)

run Rails.application
