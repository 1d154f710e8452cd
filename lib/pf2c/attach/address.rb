# frozen_string_literal: true

require "socket"

require_relative "target"

module Pf2c
  module Attach
    # Finds a process's socket, which ext/pf2c/engine/attach/socket_file.h describes, and connects to it.
    class Address
      # Where Linux keeps a peer's pid, and where macOS does. The BSDs give only its user.
      PEER_PID = { "linux" => %i[SOCKET PEERCRED], "darwin" => [0, 2] }.find { RUBY_PLATFORM.include?(_1[0]) }&.last

      def initialize(target)
        @target = target
        # The way through /proc leads into a container, but is closed to a caller that may not trace the process.
        @roots = (Target.proc? ? ["/proc/#{target.pid}/root", ""] : [""]).map(&:b)
      end

      # A socket whose other end is that process, or nil. Nothing has been sent to it.
      def connect = first_of(@roots.product(bound_paths).map(&:join)) || first_of(usual_paths)

      def listening? = !connect&.tap(&:close).nil?

      # Whether a socket was there, but has more callers than it has room for.
      def crowded? = @is_crowded

      # Where Linux says that its socket is, as the process sees it. Other containers may have sockets of such a name.
      def bound_paths
        rows = @target.read("net/unix").scan(%r{ (\d+) (/.*pf2c-listen-[\h-]+/#{@target.inner_pid}-\h{8})$})
        rows.filter_map { |inode, path| path if @target.may_hold?("socket:[#{inode}]") }.uniq
      end

      private

      def usual_paths
        parents = ["/tmp", *ENV.fetch("TMPDIR", nil)&.b, "/dev/shm", "/var/tmp"]
        @roots.product(parents).map(&:join).lazy.flat_map do |parent|
          Dir.glob("pf2c-listen-*/#{@target.inner_pid}-*", base: parent).map { File.join(parent.b, _1.b) }
        rescue SystemCallError
          []
        end
      end

      def first_of(paths) = paths.lazy.filter_map { try(_1) }.first

      def try(path)
        socket = Socket.new(:UNIX, :STREAM)
        # A container chooses its own files, so none of these steps follows a link.
        File.open(File.dirname(path), File::RDONLY | File::NOFOLLOW | File::NONBLOCK) do |directory|
          path = "/proc/self/fd/#{directory.fileno}/#{File.basename(path)}" if Target.proc?
          owner = directory.stat.uid
          next unless private?(directory.stat) && File.lstat(path).socket?

          call(socket, Socket.sockaddr_un(path), owner)
          return socket if genuine?(socket, owner)
        end
        socket.close
      rescue SystemCallError, ArgumentError => e
        @is_crowded = true if e.is_a?(Errno::EAGAIN)
        socket&.close
      end

      # A process that has left root since keeps root's directory.
      def private?(status)
        is_its_own = @target.users.empty? || [0, *@target.users].include?(status.uid) || in_user_namespace?
        status.directory? && status.mode.nobits?(0o077) && is_its_own
      end

      # In a user namespace of its own, a process cannot tell the host's root from any other stranger. So root connects
      # as the directory's owner, in a child, since its other threads must stay root.
      def call(socket, address, owner)
        return socket.connect_nonblock(address) unless Process.euid.zero? && owner.nonzero? && in_user_namespace?

        child = fork do
          Process::Sys.seteuid(owner)
          socket.connect_nonblock(address)
        ensure
          exit!
        end
        Process.wait(child)
        socket.remote_address # raises if it is not connected
      end

      def in_user_namespace? = @target.read("uid_map") != Target.new(Process.pid).read("uid_map")

      # The kernel gives the pid as the caller sees it. gVisor may give the caller's own credentials instead.
      def genuine?(socket, owner)
        pid = (socket.getsockopt(PEER_PID[0], PEER_PID[1]).data.unpack1("i") if PEER_PID) # steep:ignore NoMethod
        return true if pid == Process.pid && @target.inner_pid != pid.to_s

        [nil, @target.pid].include?(pid) && socket.getpeereid.first == owner
      end
    end
  end
end
