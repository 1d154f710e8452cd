# frozen_string_literal: true

module Pf2c
  module CLI
    class Top < Command
      # What a source has to show: a part of a model, the words that say which, and what the user must know of it.
      class Scene
        # Processes write in turn. A window waits this long for the last of them, in microseconds, so that it has all.
        LONGEST_LAG = 3_000_000
        # A recording's first chunk comes at once, and says nothing yet.
        SHORTEST = 20_000

        # The last `length` microseconds of the model.
        def self.recent(model, length, name:, alerts:, is_live: true)
          start, to = model.span
          to = common_end(model, to) if is_live
          return new(model, [to, to], name, alerts) if to - start < SHORTEST

          from = [to - length, start].max || start
          words = "#{is_live ? "the" : "its"} last #{seconds(to - from)}, to #{clock(to)}"
          new(model, [from, to], "#{name}, #{words}", alerts)
        end

        def self.whole(model, name:, alerts:)
          start, to = model.span
          ending = model.processes.any?(&:last) ? "not ended" : "finished"
          new(model, nil, "#{name}, #{ending}, all #{seconds(to - start)}", alerts)
        end

        def self.common_end(model, latest)
          ends = model.processes.filter_map { |_pid, _host, time, is_open| time if is_open }
          ends.select { latest - _1 < LONGEST_LAG }.min || latest
        end

        def self.seconds(time)
          time < 100_000 ? "#{(time / 1e3).round} ms" : "#{format("%.1f", time / 1e6).delete_suffix(".0")} s"
        end

        def self.clock(time)
          moment = Time.at(time / 1_000_000)
          moment.strftime((Time.now - moment).abs < 12 * 3600 ? "%T" : "%F %T")
        end

        # `window` is in microseconds since the epoch, or nil for all.
        attr_reader :model, :window, :title, :alerts

        def initialize(model, window, title, alerts)
          @model = model
          @window = window
          @title = title
          @alerts = alerts
        end

        def empty? = window&.then { |from, to| from == to } || false

        def same?(other) = to_a == other.to_a

        def to_a = [model, window, title, alerts]
      end
    end
  end
end
