// Calls and writes that lie in bases, modifiers, libraries and structs.
pragma solidity ^0.8.20;

library Pay {
    struct Account { uint owed; uint visits; }
    function give(address to, uint amount) internal { (bool sent, ) = to.call{value: amount}(""); require(sent); }
    function clear(Account storage account) internal { account.owed = 0; }
}

contract ThroughLibrary {
    using Pay for address;
    using Pay for Pay.Account;
    mapping(address => Pay.Account) accounts;
    function withdraw() external {
        Pay.Account storage account = accounts[msg.sender];
        msg.sender.give(account.owed); //~ same-function withdraw
        account.clear();
    }
}

contract OtherField {
    mapping(address => Pay.Account) accounts;
    function withdraw() external {
        uint due = accounts[msg.sender].owed;
        accounts[msg.sender].owed = 0;
        Pay.give({amount: due, to: msg.sender});
        accounts[msg.sender].visits++;
    }
}

contract OnlyACopy {
    mapping(address => Pay.Account) accounts;
    function show() external {
        Pay.Account memory account = accounts[msg.sender];
        Pay.give(msg.sender, account.owed);
        account.owed = 0;
    }
}

abstract contract Template {
    mapping(address => uint) owed;
    function withdraw() external {
        pay(owed[msg.sender]); //~ same-function withdraw
        owed[msg.sender] = 0;
    }
    function pay(uint amount) internal virtual { payable(msg.sender).transfer(amount); }
}
contract Middle is Template {
    function pay(uint amount) internal virtual override { Pay.give(msg.sender, amount); }
}
contract Last is Template, Middle {
    function pay(uint amount) internal override(Template, Middle) { super.pay(amount); }
}

contract InModifier {
    mapping(address => bool) paid;
    modifier marks() { require(!paid[msg.sender]); _; paid[msg.sender] = true; }
    function claim() external marks {
        Pay.give(msg.sender, 1 ether); //~ same-function claim
    }
}

contract Recursive {
    uint left;
    function down(uint n) public { if (n > 0) down(n - 1); left = n; }
}

contract Queue {
    address[] waiting;
    uint next;
    function join() external payable { waiting.push(msg.sender); }
    function serve() external {
        for (uint i = next; i < waiting.length; i++) {
            next++;
            waiting[i].call{value: 1 ether}(""); //~ same-function serve
        }
    }
}
