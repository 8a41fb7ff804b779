// One of each construct, around a lunar hauler.
package <H> 'Hauler Tour' {
    private import ISQ::*;
    private import SI::**;
    public import Views::*[@Flagged];
    alias Truck for Hauler;
    comment Why about Hauler locale "en" /* It hauls. */
    //* A note
        of two lines. */
    metadata def <flag> Flagged { attribute reason : String; }
    enum def Gear { low; enum high; }
    enum def Notch :> Real { = 1.0; = 2.0; }
    item def Ore;
    port def Chute { out item ore : Ore; }
    interface def Tip { end from_ : Chute; end to_ : ~Chute; flow from_.ore to to_.ore; }
    connection def Hitch { end [1] part puller : Hauler; end towed [0..*] ref part cart; }
    abstract part def Vehicle { attribute mass : MassValue default := 9e2 [kg]; }
    #flag part def Hauler :> Vehicle {
        @Flagged { reason = "heavy \"ish\""; }
        part wheels[4] ordered nonunique;
        port chute : Chute;
        variation part cell { variant part small; variant big; }
        exhibit state duty parallel {
            entry; then parked;
            state parked { entry action brake; do hum; exit send new Ore() via chute; }
            accept go : Ore via chute if mass > 1 [kg] do assign mass := 2 [kg] then rolling;
            state rolling;
            transition halt first rolling accept after 5 [min] then parked;
        }
        perform action haul {
            first start;
            then action load { in item ore; }
            then decide; if mass < 1e3 [kg] then load; else done;
            fork split; join rejoin; merge again;
            if true { send 1 to chute; } else if false { terminate; } else { accept Ore; }
            while mass > .5 [kg] { assign mass := mass / 2; } until false;
            for i : Integer in 1..3 { action tick; }
            succession first load if true then split;
        }
    }
    individual part one_ : Hauler { snapshot dawn { :>> mass = 1 [kg]; } then timeslice noon; event occurrence beep; }
    part site {
        part a : Hauler; part b : Hauler;
        connect a.chute to b.chute;
        connection : Hitch connect (puller ::> a, cart references b);
        interface tip : Tip connect [1] a.chute to [1] b.chute;
        message hello of Ore from a to b;
        succession flow of ore : Ore from a.chute.ore to b.chute.ore;
        allocate a to b;
        bind a.mass = b.mass;
        assert not satisfy light by a;
    }
    calc def Total { in all_ : Hauler[*]; return : MassValue; all_->select { in h; h istype Hauler }.mass->reduce '+' }
    concern def Dust { subject; stakeholder crew; }
    requirement <'R.1'> light {
        doc /* Stay
             * light. */
        subject h : Hauler;
        actor driver;
        frame concern : Dust;
        assume constraint { h.mass > 0 }
        require constraint { if h.mass > 1 [kg] ? h.mass < 2e3 [kg] else (1, 2)#(1) ?? null == 1 }
    }
    #refinement dependency light to Hauler, Vehicle;
    use case def Deliver { subject h; objective { doc /* Ore arrives. */ } include use case unload; }
    analysis def Weigh { subject h : Hauler; return m = h.mass; }
    verification def Check { subject h : Hauler; objective { verify light; } rep note language "text" /* weigh */ }
    view overview { expose site::**; filter @Flagged; render asTreeDiagram; }
}
