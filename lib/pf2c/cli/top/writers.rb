# frozen_string_literal: true

require "etc"

require_relative "../../attach/family"

module Pf2c
  module CLI
    class Top < Command
      # What has become of the processes of a recording, as far as their chunks and this host tell.
      class Writers
        # In seconds of silence. A process writes every two, unless flush_s says otherwise.
        STALE_S = 5
        # A pid may be that of another namespace, so one that does not exist here is not yet proof.
        DEAD_S = 3
        # For a process on another host; also how long a death is news.
        GIVEN_UP_S = 60

        # `quiet_s` is how long ago the latest chunk came.
        def initialize(model, quiet_s)
          @processes = model.processes
          @latest = model.span[1]
          @quiet_s = quiet_s
          @open = @processes.select(&:last)
        end

        # Whether no more is to come.
        def over? = !@processes.empty? && @open.all? { dead?(_1) }

        # Whether the recording breaks off at its end.
        def cut_short? = @open.any? { |process| process[2] == @latest }

        def may_run? = @processes.any? { |process| runs_here?(process) != false }

        def alerts
          return ["Not ended: #{subject(@open)} killed, or could write no more."] if over? && !@open.empty?

          dead, living = @open.partition { dead?(_1) }
          dead.select! { silence_s(_1) < GIVEN_UP_S }
          [("Not ended: #{subject(dead)} killed." unless dead.empty?), staleness(living)].compact
        end

        # This asks nothing of the host, so it holds for pids of any namespace.
        # `expected` is how many processes record, if that is known; the others have gone, and are not late.
        def staleness(processes = @open, expected: nil)
          return "Stale: nothing new has come for #{@quiet_s.floor} s." if @quiet_s > STALE_S

          late = processes.select { silence_s(_1).between?(STALE_S, GIVEN_UP_S) }
          return if late.empty? || (expected && processes.count { silence_s(_1) < STALE_S } >= expected)

          "Stale in part: nothing new has come from #{names(late)} for #{late.map { silence_s(_1) }.min&.floor} s."
        end

        private

        def silence_s(process) = @quiet_s + ((@latest - process[2]) / 1e6)

        def dead?(process)
          return false if silence_s(process) <= DEAD_S

          runs = runs_here?(process)
          runs.nil? ? silence_s(process) > GIVEN_UP_S : !runs
        end

        # Nil for a process of another host.
        def runs_here?(process)
          pid, host = process
          running?(pid) if host == (@host ||= Etc.uname[:nodename])
        end

        def running?(pid)
          Process.kill(0, pid)
          table = Attach::Family::ProcTable
          pid.positive? && (!table.available? || table.running?(pid))
        rescue Errno::ESRCH, RangeError
          false
        rescue Errno::EPERM
          true
        end

        def subject(processes) = "#{names(processes)} #{processes.one? ? "was" : "were"}"

        def names(processes)
          pid, = processes.max_by { _1[2] }
          "process #{pid}#{" and #{processes.size - 1} more" unless processes.one?}"
        end
      end
    end
  end
end
