//! `activity`.

use std::fs;

use serde_json::json;

use crate::{Scratch, run, sample};

fn address(n: u8) -> String {
    format!("0x{n:040x}")
}

fn payment(hash: u8, chain: u64, from: u8, to: u8, failed: bool) -> String {
    let mut trace = json!({"type": "CALL", "from": address(from), "to": address(to), "value": "0x6f05b59d3b20000"});
    if failed {
        trace["error"] = "execution reverted".into();
    }
    format!("{}\n", json!({"chainId": chain, "hash": format!("0x{hash:064x}"), "trace": trace}))
}

#[test]
fn counts_are_those_made_by_hand() {
    let scratch = Scratch::new();
    let [a, b, c] = [0xa1, 0xb1, 0xc1].map(address);
    let dapps = format!(
        "Name;Chain;Category;Contract addresses\nDice;1;Games;{a}\ndice;Ethereum;games;{b}, {a}\n\
         Cards;ETH;Games;{c}\nCards;bsc;Games;{c}\n"
    );
    let payments = [
        payment(1, 1, 0x21, 0xa1, false),
        payment(1, 1, 0x21, 0xa1, false),
        payment(2, 1, 0x21, 0xb1, true),
        payment(3, 1, 0x21, 0xc1, false),
        payment(4, 1, 0x22, 0xc1, false),
        payment(5, 1, 0x23, 0xee, false),
        payment(6, 56, 0x24, 0xa1, false),
    ];
    let (dapps, records) =
        (scratch.write("dapps.csv", dapps), scratch.write("all.jsonl", payments.concat()));
    assert_eq!(
        run(&format!("activity {records} --dapps {dapps} --csv -")).ok().out,
        "table,chain,category,dapp,dapps,contracts,transactions,users,ether,flagged,flagged_share,unchecked
chain,Ethereum,,,2,3,4,2,1.5,0,0.000000,0
chain,BSC,,,1,1,0,0,0,0,,0
category,Ethereum,Games,,2,3,4,2,1.5,0,0.000000,0
category,BSC,Games,,1,1,0,0,0,0,,0
dapp,Ethereum,Games,Cards,1,1,2,2,1,0,0.000000,0
dapp,Ethereum,Games,Dice,1,2,2,1,0.5,0,0.000000,0
dapp,BSC,Games,Cards,1,1,0,0,0,0,,0
"
    );
}

#[test]
fn an_attack_is_flagged_names_stay_text_and_a_bad_row_loses_nothing_else() {
    let (scratch, attack) =
        (Scratch::new(), txguard::Trace::from_json(sample("attacks/reentrancy")).unwrap());
    let (chain, to) = (attack.tx().chain_id.unwrap(), attack.root().unwrap().to().unwrap());
    let dapps = format!(
        "name,chain,category,addresses\n=cmd(),{chain},<b>\u{1b}[2J,{to}\nShort,1,Games,0x12\nTwin,{chain},Games,{to}\n"
    );
    let (dapps, csv, svg) =
        (scratch.write("dapps.csv", dapps), scratch.path("out.csv"), scratch.path("out.svg"));
    let result = run(&format!(
        "activity examples/traces/attacks/reentrancy.json --dapps {dapps} --csv {csv} --svg {svg}"
    ));
    assert!(
        result.status == 2 && result.err.contains("line 3") && result.err.contains("line 4"),
        "{}",
        result.err
    );
    let [csv, svg] = [csv, svg].map(|path| fs::read_to_string(path).unwrap());
    assert!(
        result.out.contains("100.00%") && csv.contains(",'=cmd(),") && svg.contains("&lt;b&gt;")
    );
    assert!(![result.out, csv, svg].concat().contains('\u{1b}'));
}

#[test]
#[cfg(feature = "rpc")]
#[ignore = "needs anvil"]
fn a_range_of_blocks_is_counted() {
    let (chain, scratch) = (txguard_examples::Chain::start().unwrap(), Scratch::new());
    for from in [1, 2, 1] {
        chain.submit(chain.accounts[from], chain.accounts[6], 10_u128.pow(18), "", &[]).unwrap();
        chain.rpc("evm_mine", json!([])).unwrap();
    }
    let number = |method| {
        u64::from_str_radix(&chain.rpc(method, json!([])).unwrap().as_str().unwrap()[2..], 16)
            .unwrap()
    };
    let dapps = scratch.write(
        "dapps.csv",
        format!(
            "name,chain,category,address\nShop,{},Market,{}",
            number("eth_chainId"),
            chain.accounts[6]
        ),
    );
    let result = run(&format!(
        "activity --rpc {} --blocks 0..{} --dapps {dapps} --csv -",
        chain.url,
        number("eth_blockNumber")
    ));
    assert!(result.ok().out.contains("Market,Shop,1,1,3,2,3,0,"));
}

/// Counts from the blocks' own lists of transactions, with none of txguard's readers.
#[test]
#[cfg(feature = "evm")]
#[ignore = "needs ../shared"]
fn real_blocks_give_the_counts_of_their_transaction_lists() {
    use std::collections::HashSet;

    const BLOCKS: &str = "../shared/data/replayable/blocks";
    let mut sent = Vec::new();
    for entry in crate::root().join(BLOCKS).read_dir().unwrap() {
        let text = txguard::trace::files::open(entry.unwrap().path()).unwrap();
        for file in serde_json::Deserializer::from_reader(text)
            .into_iter::<serde_json::Value>()
            .map(Result::unwrap)
        {
            for tx in file["block"]["transactions"].as_array().unwrap() {
                let [from, to] =
                    ["from", "to"].map(|key| tx[key].as_str().unwrap_or("none").to_lowercase());
                sent.push((if file["chainId"] == 1 { "Ethereum" } else { "Linea" }, from, to));
            }
        }
    }
    let table = run(&format!("activity {BLOCKS} --dapps examples/dapps.csv --csv -")).ok().out;
    for line in
        fs::read_to_string(crate::root().join("examples/dapps.csv")).unwrap().lines().skip(1)
    {
        let [name, chain, category, addresses] = line.split(',').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let addresses = addresses.to_lowercase();
        let senders: Vec<_> = sent
            .iter()
            .filter(|tx| tx.0 == chain && addresses.contains(&tx.2))
            .map(|tx| &tx.1)
            .collect();
        let (contracts, users) =
            (addresses.split(' ').count(), senders.iter().collect::<HashSet<_>>().len());
        let expected =
            format!("dapp,{chain},{category},{name},1,{contracts},{},{users},", senders.len());
        assert!(table.contains(&expected), "{expected} in\n{table}");
    }
    assert_eq!(sent.len(), 26_639);
}
