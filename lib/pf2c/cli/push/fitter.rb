# frozen_string_literal: true

require_relative "../command"

module Pf2c
  module CLI
    class Push < Command
      # Gzipped pprof of one kind of metric. `position` is where the next upload of its file starts, and `from` and `to`
      # are microseconds since the epoch. `varied_label` is the label with the most values, and `variety` their count.
      Upload = Struct.new(:body, :position, :from, :to, :has_host, :varied_label, :variety, :notes)

      # Cuts uploads that fit Pyroscope's limits, and says once what it changed.
      class Fitter
        # By default a tenant has 5,000 series, and each value makes one for every kind of metric.
        MOST_VALUES = 1000
        # A label with fewer values is not blamed when the series run out.
        FEWEST_VALUES_BLAMED = 50
        MOST_NOTES = 100

        def initialize(target, &warn)
          @target = target
          @warn = warn
          @left_out = []
          @said = Set.new
        end

        # Nil when there is nothing more of the kind.
        def cut(model, kind, position, millisecond)
          fields = Native::Upload.next(model, kind, position, millisecond, @target.labels.keys.join(" "),
                                       @left_out.join(" "), @target.default_host.to_s) or return
          upload = Upload.new(*fields)
          return cut(model, kind, position, millisecond) if leave_out_label(upload, MOST_VALUES)

          upload.notes.each { |note| say_once(note) }
          upload
        end

        def series_ran_out(upload) = leave_out_label(upload, FEWEST_VALUES_BLAMED)

        private

        def leave_out_label(upload, most_values)
          return if upload.variety <= most_values

          @left_out << upload.varied_label
          @warn.call("the label #{upload.varied_label} is left out from now on: it had #{upload.variety} values, " \
                     "and each is a series in Pyroscope")
          upload.varied_label
        end

        def say_once(note)
          return if @said.size > MOST_NOTES || !@said.add?(note)

          @warn.call(@said.size > MOST_NOTES ? "further changes to labels are not listed" : note)
        end
      end
    end
  end
end
