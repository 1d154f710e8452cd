# frozen_string_literal: true

require_relative "../boot/engine"

module Pf2c
  # When a model gets gvl-delay and lock-delay. They take passes over all samples, so not every report pays for them.
  class Delays
    METRICS = %w[gvl-delay lock-delay].freeze
    # These hold every metric, so they have the two if that is quick.
    FORMATS_WITH_ALL = %i[callgrind html pprof].freeze
    # These are read again. A part of a profile lacks the waiters, so it has to keep what it was charged with.
    PROFILE_FORMATS = %i[msgpack pf2prof].freeze

    def initialize(metric: nil, format: nil, filtered: false)
      @is_profile = PROFILE_FORMATS.include?(format)
      @is_needed = METRICS.include?(metric.to_s.tr("_", "-")) || (@is_profile && filtered)
      @is_wanted = FORMATS_WITH_ALL.include?(format)
      @follows_waits = @is_needed || %i[why html].include?(format)
    end

    # Has an empty model keep the waiters and the holders that its filters would drop.
    def prepare(model) = (model.keep_holders if @follows_waits)

    # A file that has the metrics says that all its waits are charged, so none may be left out of one.
    def add_to(model)
      is_needed = @is_needed || (@is_profile && METRICS.any? { model.metrics.assoc(_1) })
      all = Native::Selection.new(model)
      is_needed ? all.add_delays : @is_wanted && all.add_delays_if_quick
    end
  end
  private_constant :Delays
end
