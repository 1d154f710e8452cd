# frozen_string_literal: true

require_relative "../../input/loader"
require_relative "../../recording/series"

module Pf2c
  module CLI
    class Top < Command
      # Chooses the files of a directory that hold its last seconds. Times are in seconds since the epoch.
      class Rotation
        # A directory's time is coarse, so one that has changed this lately may change again unseen.
        SETTLED_S = 2

        def initialize(path)
          @path = path
          @entries = []
        end

        # `latest` is where the chunks that have been read end. Without it, only the newest period is chosen.
        # Profiles that are not of a rotating recording do not tell their times, so all of them are.
        def files(latest, length_s)
          list
          return Loader.files_of(@path) if @entries.empty? && !latest

          newest = @entries.reverse_each.find { File.size?(path_of(_1)) } or return others
          since = latest ? [latest, newest.from].max - length_s : newest.from
          @entries.select { _1.to > since }.map { path_of(_1) }
        end

        # Whether a period ends about then, so that a recording may go on in the next file.
        def turns_at?(time) = @entries.last(100).any? { (_1.to - time).abs < 0.5 }

        private

        def path_of(entry) = File.join(@path, entry.name)

        def others
          Loader.files_of(@path)
        rescue Error
          []
        end

        def list
          changed_at = File.mtime(@path)
          return if changed_at == @listed

          @entries = Series.entries(@path)
          @listed = (changed_at if Time.now - changed_at > SETTLED_S)
        rescue Errno::ENOENT
          @entries = []
        rescue SystemCallError => e
          raise Error, "cannot read #{Output.printable(@path)}: #{Output.reason(e)}"
        end
      end
    end
  end
end
