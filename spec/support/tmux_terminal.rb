# frozen_string_literal: true

require "open3"
require "shellwords"

# A shell in a real terminal, on a tmux server of its own, whose socket is in the working directory.
class TmuxTerminal
  PROMPT = "ready>"

  def self.open(**)
    terminal = new(**)
    yield terminal
  ensure
    terminal&.close
  end

  def initialize(width: 80, height: 24)
    @socket = File.expand_path("tmux.socket")
    tmux("new-session", "-d", "-x", width.to_s, "-y", height.to_s, "env", "PS1=#{PROMPT} ", "ENV=", "sh", "-i")
    await(PROMPT)
  end

  def run(*words) = type("#{words.shelljoin}\n")

  def type(text) = tmux("send-keys", "-l", text)

  # By the names that tmux has for them, such as C-c.
  def press(*keys) = tmux("send-keys", *keys)

  def resize(width, height) = tmux("resize-window", "-x", width.to_s, "-y", height.to_s)

  def screen = tmux("capture-pane", "-p", "-J").gsub(/ +$/, "")

  # Gives the screen once it matches.
  def await(pattern = "")
    shown = nil
    3000.times do
      shown = screen
      return shown if shown[pattern] && (!block_given? || yield(shown))

      sleep 0.01
    end
    raise "the screen never showed #{pattern.inspect}:\n#{shown}"
  end

  # All that a program may leave changed.
  def state
    *flags, device = variable("alternate_on", "cursor_flag", "wrap_flag", "pane_title", "pane_tty").split("\t")
    [flags, File.open(device, File::RDONLY | File::NOCTTY) { Open3.capture2("sh", "-c", "stty -g <&3", 3 => _1).first }]
  end

  def close = Open3.capture2e("tmux", "-S", @socket, "kill-server")

  private

  def variable(*names) = tmux("display-message", "-p", names.map { "\#{#{_1}}" }.join("\t")).chomp

  def tmux(*arguments)
    output, status = Open3.capture2e({ "TMUX" => nil }, "tmux", "-u", "-f", File::NULL, "-S", @socket, *arguments)
    status.success? ? output.force_encoding(Encoding::UTF_8) : raise("tmux #{arguments.first}: #{output}")
  end
end
