# frozen_string_literal: true

require_relative "extras"
require_relative "process_hooks"
require_relative "startup"

module Pf2c
  # Keeps the process ready for a recording that a thread of pf2c's starts without the GVL. It starts nothing itself.
  module Standby
    @arrivals = []
    @departures = []

    class << self
      # The block runs now, in each child of a fork or of Process.daemon, and after an exec that has failed.
      def on_arrival(&block)
        install if @arrivals.empty?
        @arrivals << block
        yield
      end

      # The block runs before the process exits, execs or becomes a daemon. It must not wait for long.
      def on_departure(&block) = @departures << block

      def arrived
        prepare if @arrivals.any?
        @arrivals.each(&:call)
      end

      def departing
        @departures.each(&:call)
        Native::Sampler.bar_guests
      end

      private

      def install
        ProcessHooks.install
        Extras.watch_pools
        prepare
      end

      def prepare
        ProcessHooks.save_at_exit
        # The caller comes first, so that a thread that starts meanwhile is listed as it does.
        Startup.introduce(Thread.current, :keep_listed)
        Startup.introduce_with_fibers(Thread.list, :keep_listed)
        Startup.admit_guests
      end
    end
  end
  private_constant :Standby
end
