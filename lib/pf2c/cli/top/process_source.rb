# frozen_string_literal: true

require_relative "../../attach/session"
require_relative "scene"
require_relative "writers"

module Pf2c
  module CLI
    class Top < Command
      # Records a running process and its descendants, and keeps their last chunks. FileSource has the same methods.
      class ProcessSource
        # The chunks start afresh this often at least, so that the older ones can be dropped.
        GENERATION_S = 20
        # How long a warning stays on the screen.
        WARNING_S = 15

        # The chunks of one generation, which need no others, and when it began.
        Generation = Struct.new(:chunks, :started_at)

        attr_reader :scene

        # `window` is in microseconds.
        def initialize(pid, options, window)
          @pid = pid
          @options = options
          @window = window
          @model = Native::Model.new
          @scene = Scene.recent(@model, window, name: "pid #{pid}", alerts: [])
        end

        def open
          @session = Attach::Session.new(@pid, @options)
          @generations = { 0 => Generation.new("".b, now) }
          @warned_at = {}
          @input = nil
          @is_over = false
          @session.attach
          @grew_at = now
        end

        # While `hold` is set, the scene and its model stay as they are. The process must be read all the same.
        def poll(hold: false)
          @input = nil if hold
          read
          @is_over = @session.ended?
          return if hold && !over?

          refill unless @input
          @scene = Scene.recent(@model, @window, name:, alerts:, is_live: !over?)
        end

        def over? = @is_over
        alias gone? over?

        # Nothing is recorded while the block runs.
        def suspend
          close
          yield
          self.open
        end

        def close = @session&.close

        private

        def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

        def name = "pid #{@pid}#{" (shared recording)" if @session.shared?}"

        def read
          number, present = @generations.max_by(&:first) || raise
          afresh = now - present.started_at > [GENERATION_S, @window / 4e6].max
          @session.read(afresh:) { |batch| take(batch) unless batch.chunks.empty? }
          @generations[number + 1] = Generation.new("".b, now) if afresh
          drop_oldest
        end

        def take(batch)
          generation = @generations[batch.generation] or return
          @grew_at = now
          generation.chunks << batch.chunks
          @input&.then { @model.feed(_1, batch.chunks) }
        end

        # A process that has fallen silent keeps its last window.
        def drop_oldest
          oldest, following = @generations.keys
          return unless oldest && following
          return if (@grew_at - @generations.fetch(following).started_at) * 1e6 < @window + Scene::LONGEST_LAG

          @generations.delete(oldest)&.chunks&.clear
          @input = nil
        end

        def refill
          input = @input = @model.clear.open("process #{@pid}")
          @generations.each_value { |generation| Loader.each_piece(generation.chunks) { @model.feed(input, _1) } }
        end

        def alerts
          writers = Writers.new(@model, now - @grew_at)
          return [ending(writers)] if over?

          fresh = @session.warnings.select { now - (@warned_at[_1] ||= now) < WARNING_S }
          [writers.staleness(expected: @session.pids.size), *fresh.map { "Note: #{_1}." }].compact
        end

        def ending(writers)
          return "Process #{@pid} no longer listens." if @session.root_running?

          writers.cut_short? ? "Process #{@pid} was killed, or has crashed." : "Process #{@pid} has ended."
        end
      end
    end
  end
end
