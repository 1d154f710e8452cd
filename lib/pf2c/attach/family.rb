# frozen_string_literal: true

module Pf2c
  module Attach
    # A process and its descendants, as they come and go, by the pids that the caller sees. One whose parent has died
    # stays in the family.
    class Family
      # The processes that /proc lists. Only one that is new costs a read, so it can be asked often.
      module ProcTable
        class << self
          def available? = File.exist?("/proc/self/stat")

          def pause_s = 0.1

          def pids = Dir.children("/proc").map(&:to_i).select(&:positive?)

          def parent_of(pid) = status_of(pid)[1].to_i

          def running?(pid) = !["Z", "X", nil].include?(status_of(pid).first)

          private

          # The fields after the program's name, which may hold anything.
          def status_of(pid)
            File.binread("/proc/#{pid}/stat").rpartition(") ").last.split(" ", 3)
          rescue SystemCallError
            []
          end
        end
      end

      # The same from ps, for macOS and the BSDs.
      class PsTable
        COMMAND = %w[ps -A -o pid= -o ppid= -o stat=].freeze

        def initialize
          @parents = {}
        end

        def pause_s = 1.0

        def pids
          rows = IO.popen(COMMAND, err: File::NULL, pgroup: true, &:readlines).map(&:split)
          @parents = rows.reject { _1[2].to_s.start_with?("Z") }.to_h { [_1[0].to_i, _1[1].to_i] }
          @parents.keys
        end

        def parent_of(pid) = @parents.fetch(pid, 0)

        def running?(pid) = @parents.key?(pid)
      end

      def initialize(root, table = ProcTable.available? ? ProcTable : PsTable.new)
        @table = table
        @seen = [root, Process.pid]
        @members = [root]
      end

      # How long to wait between two looks.
      def pause_s = @table.pause_s

      # As of the last look, at the earliest.
      def running?(pid) = @table.running?(pid)

      # Gives the family as it is now. The caller may be a descendant, and is left out.
      def look
        pids = @table.pids
        newcomers = (pids - @seen).group_by { @table.parent_of(_1) }
        @seen = pids
        @members.each { @members.concat(newcomers.delete(_1) || []) }
        @members &= pids
      rescue SystemCallError
        @members # a system that is short of processes or descriptors may do better next time
      end
    end
  end
end
