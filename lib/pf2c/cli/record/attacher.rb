# frozen_string_literal: true

require_relative "../../attach/session"
require_relative "../progress"
require_relative "../recorder"
require_relative "../signal_queue"
require_relative "file_writer"
require_relative "misfits"
require_relative "series_writer"

module Pf2c
  module CLI
    class Record
      # Records a process that is already running, and its descendants, and writes their chunks as they come.
      class Attacher < Recorder
        STOP_SIGNALS = %w[INT TERM HUP].freeze
        READ_PERIOD_S = 1.0
        # Soon, since a process that is looked into may be about to be killed.
        FIRST_READ_S = 0.2
        DRAW_PERIOD_S = 0.25
        # A signal may come twice, as from timeout(1). After this time one more ends the wait for a slow process.
        GRACE_S = 1.0

        # `seconds` is nil for no limit. `on_line` gets each thing that there is to say while it records.
        def initialize(options, pid, seconds:, progress:, quiet:, &on_line)
          @misfits = Misfits.new(options)
          super(options)
          @pid = pid
          @seconds = seconds || Float::INFINITY
          @progress = progress
          @quiet = quiet
          @on_line = on_line
          @said = Set.new
          @bytes = 0
        end

        def run
          @writer = writer
          @misfits.ignored&.then { say(_1) }
          Attach::Session.open(@pid, @options) { record(@session = _1) }
        ensure
          @writer&.close
          abandon unless @session
        end

        def empty? = @bytes.zero?

        def loss = @write_failure ? "#{Output.printable(name)} is incomplete: #{@write_failure}" : super

        private

        def losses = @session&.losses.to_a

        def writer
          files = series
          files ? SeriesWriter.new(files, @options.rotate_s || 1) : FileWriter.new(@claim || raise)
        end

        def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

        def record(session)
          SignalQueue.trapping(STOP_SIGNALS) do |signals|
            follow(session, signals)
            session.finish(within: GRACE_S) { write(_1) }
          end
          wait_for_the_slow(session)
          report(session)
          say_why_it_ended(session) if session.root_left?
        ensure
          @progress.finish
        end

        def follow(session, signals)
          deadline = session.started_at + @seconds
          next_read = now + [read_period, FIRST_READ_S].min
          until now >= deadline || @write_failure
            report(session)
            return say_why_it_ended(session) if session.ended?
            return if signals.any_within?(pause_until([deadline, next_read].min))
            next unless now < deadline && (now >= next_read || @writer.seconds_left.zero?)

            next_read = now + read_period
            read(session, deadline)
          end
        end

        def say_why_it_ended(session)
          line = "process #{@pid} #{session.root_running? ? "no longer listens" : "has ended"}"
          say(line) if @said.add?(line)
        end

        def read_period = [@options.flush_s, READ_PERIOD_S].min

        def pause_until(time) = [time - now, @writer.seconds_left].min.clamp(0.0, DRAW_PERIOD_S)

        def read(session, deadline)
          within = [deadline - now, Attach::Session::PATIENCE_S].min
          @writer.turn { |afresh| session.read(afresh:, within:) { write(_1) } }
        end

        def wait_for_the_slow(session)
          @progress.status("Waiting for the last samples; Ctrl-C gives up") if session.pids.any?
          session.finish { write(_1) }
        rescue SignalException
          nil # closing the session counts them as lost
        end

        def write(batch)
          return if batch.chunks.empty? || @write_failure

          Native.surviving_size_limit { @writer.write(batch) }
          @bytes += batch.chunks.bytesize
        rescue Error => e
          @write_failure = e.message
        end

        def report(session)
          window = @misfits.window(session.settings, quiet: @quiet) unless @has_told_of_window
          @has_told_of_window ||= !window.nil?
          [window, *session.warnings].compact.each { say(_1) if @said.add?(_1) }
          @progress.status(status(session)) unless @quiet
        end

        def status(session)
          count = session.pids.size
          limit = format(" of %g s", @seconds) if @seconds.finite?
          "Recording #{count} process#{"es" unless count == 1}: #{(now - session.started_at).floor} s#{limit}, " \
            "#{(@bytes / 1000.0).ceil} kB; Ctrl-C saves"
        end

        def say(line)
          @progress.finish
          @on_line.call(line)
        end
      end
    end
  end
end
