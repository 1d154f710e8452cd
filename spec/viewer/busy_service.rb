# frozen_string_literal: true

require "pf2c"

# Records service.msgpack: quick requests wait for a lock and for the GVL, which a few slow ones hold.
LOCK = Mutex.new

def work(rounds) = rounds.times(&:to_s)
def upload = LOCK.synchronize { sleep 0.03 }
def add_to_cart = LOCK.synchronize { work(2000) }

def fail_once
  raise "no stock"
rescue RuntimeError
  nil
end

def shop = [add_to_cart, fail_once, sleep(0.002)]
def serve(name, count, &unit) = Thread.new { count.times { Pf2c.mark(name, &unit) } }.tap { _1.name = name }

Pf2c.start(out: "service.msgpack", time_mode: :wall, interval_ms: 1)
[serve("export", 8) { [upload, sleep(0.005)] }, serve("cart", 30) { shop }].each(&:join)
[serve("report", 3) { work(400_000) }, serve("cart", 30) { shop }].each(&:join)
# More than the page lists one by one.
3000.times { |round| Pf2c.mark("ping") { work(round % 400) } }
Pf2c.stop
