# frozen_string_literal: true

module Pf2c
  module CLI
    # A line on the terminal that shows that long work is moving, and is gone afterwards.
    class Progress
      QUIET_SECONDS = 0.4
      SECONDS_BETWEEN_DRAWS = 0.1
      SPINNER = "|/-\\"
      ERASE = "\r\e[K"

      # Ends the progress line at the first write to the terminal that it shares.
      class Handover
        def initialize(progress, io)
          @progress = progress
          @io = io
        end

        def write(bytes)
          @progress.finish
          @io.write(bytes)
        end
      end

      def initialize(io, clock: -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) })
        @io = io
        @clock = clock
        @due = io.tty? && ENV["TERM"] != "dumb" ? clock.call + QUIET_SECONDS : Float::INFINITY
        @draws = 0
      end

      def during(label)
        @label = label
        @last_share = 0.0
        @pass = 1
        yield
      ensure
        finish
      end

      # Work may take several passes over the samples; `share` is of the current one.
      def show(share)
        return unless @label

        @pass += 1 if share < @last_share
        @last_share = share
        now = @clock.call
        return if now < @due

        @due = now + SECONDS_BETWEEN_DRAWS
        pass = @pass > 1 ? ", pass #{@pass}" : ""
        @io.print "#{ERASE}#{SPINNER[(@draws += 1) % SPINNER.size]} #{@label}#{pass}: #{(share * 100).floor}%"
      end

      def before(io) = Handover.new(self, io)

      def finish
        @io.print ERASE if @draws.positive?
        @draws = 0
        @label = nil
      end
    end
  end
end
