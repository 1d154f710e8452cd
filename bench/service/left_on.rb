# frozen_string_literal: true

require "socket"
require_relative "../support/profilers"

module Bench
  module Service
    # The profilers as a service would leave them on, at about 100 samples a second.
    module LeftOn
      LIB = File.expand_path("../../lib", __dir__)
      PERIOD_NS = 9_000_000

      class Control
        def load = nil
        def start(_out) = nil
      end

      # What the kernel and the VM take from a profiler that signals each thread and times its waits, and keeps nothing.
      # `stacks` has Ruby list the frames at each of the :ticks, or for each period of the threads' :waits too.
      Bare = Struct.new(:stacks, :rails) do
        def load
          require Profilers::EmptyHandler.feature
          require_relative "bare_rails" if rails
        end

        def start(_out)
          Thread.list.each { Floor.start_timer(_1.native_thread_id, false, PERIOD_NS) }
          Floor.take_stacks(stacks == :waits ? PERIOD_NS : 0) if stacks
          Floor.start_gvl_hook
        end
      end

      Own = Struct.new(:feature, :options) do
        def load = require("#{LIB}/#{feature}")
        def start(out) = Pf2c.start(out:, **options)

        # Its own CPU time and the whole, as the Profiler line of a report has them.
        def claim = Pf2c.snapshot.stats.then { [_1[:sampling_ms] + _1[:background_ms], _1[:cpu_ms]] }
      end

      VernierGem = Struct.new(:hooks) do
        def load = require("vernier")
        def start(_out) = Vernier.start_profile(interval: 9000, hooks:)
      end

      class RperfGem
        def load = require("rperf")
        def start(_out) = Rperf.start(mode: :wall, frequency: 111, inherit: false)
      end

      # Its agent is a port of our own that never answers, and nothing is exported.
      class DatadogGem
        OFF = %w[INSTRUMENTATION_TELEMETRY_ENABLED REMOTE_CONFIGURATION_ENABLED TRACE_ENABLED CRASHTRACKING_ENABLED
                 TRACE_STARTUP_LOGS].to_h { ["DD_#{_1}", "false"] }.freeze

        def load
          @agent = TCPServer.new("127.0.0.1", 0)
          ENV.update(OFF, { "DD_TRACE_AGENT_URL" => "http://127.0.0.1:#{@agent.addr[1]}" })
          require "datadog"
          Datadog.configure do |settings|
            settings.profiling.enabled = true
            settings.profiling.exporter.transport = Class.new { define_method(:export) { |_flush| true } }.new
          end
        end

        def start(_out) = Datadog::Profiling.wait_until_running
      end

      ALL = { "control" => Control.new, "empty-hooks" => Bare.new, "bare-cpu" => Bare.new(:ticks),
              "bare-wall" => Bare.new(:waits), "bare-rails" => Bare.new(:waits, true),
              "pf2c-cpu" => Own.new("pf2c", {}), "pf2c-wall" => Own.new("pf2c", { time_mode: :wall }),
              "pf2c-rails" => Own.new("pf2c/rails", { time_mode: :wall }),
              "pf2c-rails-cpu" => Own.new("pf2c/rails", {}),
              "pf2c-leaks" => Own.new("pf2c/rails", { retained: true, malloc: true }),
              "datadog" => DatadogGem.new, "vernier" => VernierGem.new([]), "vernier-rails" => VernierGem.new([:rails]),
              "rperf" => RperfGem.new }.freeze
    end
  end
end
